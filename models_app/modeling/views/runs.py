"""One run's results."""

from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from appraisal.approaches import critical_values
from appraisal.charts import actual_against_predicted, residuals_against_predicted
from appraisal.diagnostics import diff_specifications, fits_are_comparable, nested_f_test
from appraisal.errors import AppraisalError
from appraisal.exports import write_sales_used
from appraisal.ratios import check_point_estimates
from appraisal.valuation import forecast, has_lags
from models_app.core.downloads import file_download, generated_download, toml_download
from models_app.core.pages import render_project_page
from models_app.jobs.models.job_result import open_field_file
from models_app.jobs.views.waiting import render_waiting_page
from models_app.modeling.models import Run, finished_runs
from models_app.modeling.services import compare_held_out, run_suggestions
from models_app.modeling.views import market


def detail(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    """Show a run's results, or its progress while it has none."""
    run = get_object_or_404(Run, project=project_id, pk=run_id)
    if run.number is None and run.job:
        return render_waiting_page(
            request, "models", str(run), run.job, template="modeling/waiting", run=run
        )
    parent, results = run.parent, run.results
    return render_project_page(
        request,
        run.project,
        "models",
        "market/run" if results.market else "modeling/run",
        run=run,
        results=results,
        runs=finished_runs(project_id).only("project", "number", "specification_data"),
        difference=parent and compare_held_out(parent, run),
        standings=check_point_estimates(results.ratios, run.project.standard)
        if results.ratios
        else [],
        changes=parent and diff_specifications(parent.specification, run.specification),
        before=parent.results if parent and fits_are_comparable(parent.results, results) else None,
        **run.cached("charts", lambda: _charts(run)),
        **(
            run.cached("overview", lambda: market.market_overview_context(run))
            | {"model": run.model}
            if results.market
            else _regression(run, request.GET.get("group", ""))
        ),
    )


def _charts(run: Run) -> dict[str, Any]:
    sales = run.sales()
    return {
        "actual": actual_against_predicted(sales),
        "residuals": residuals_against_predicted(sales),
    }


def _regression(run: Run, group_name: str) -> dict[str, Any]:
    parent, results = run.parent, run.results
    groups = results.grouping.groups if results.grouping else ()
    group = {group.name: group for group in groups if group.summary}.get(group_name)
    return {
        "equation": run.model.equation(group.name if group else ""),
        "group": group,
        "coefficients": group.coefficients if group else results.coefficients,
        "factors": run.specification.form == "hybrid" or run.specification.response.is_log,
        "r2_change": parent and results.summary.r2 - parent.results.summary.r2,
        "critical": critical_values(results.anova),
        "change": parent and nested_f_test(parent.results, results),
        **_forecast(run),
    }


def _forecast(run: Run) -> dict[str, Any]:
    if not has_lags(run.model):
        return {}
    try:
        with run.dataset.table() as table:
            return {"forecast": forecast(run.model, table)}
    except AppraisalError as error:
        return {"no_forecast": str(error)}


def next_steps(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    return render(request, "modeling/_next.html", {"run": run, "suggestions": run_suggestions(run)})


@require_POST
def discard(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    """Delete a run that failed or was canceled."""
    ended = Run.objects.filter(number=None, job__status__in=["failed", "cancelled"])
    get_object_or_404(ended, project=project_id, pk=run_id).delete()
    return redirect("models", project_id)


def specification(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, project=project_id, pk=run_id)
    return toml_download(run.specification.as_toml(), run.title)


def model_file(request: HttpRequest, project_id: int, run_id: int) -> HttpResponseBase:
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    return file_download(open_field_file(run.model_file), f"model-{run.number}.json")


def sales(request: HttpRequest, project_id: int, run_id: int) -> HttpResponseBase:
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    return generated_download(
        partial(write_sales_used, run.sales()), f"model-{run.number}-sales.csv"
    )
