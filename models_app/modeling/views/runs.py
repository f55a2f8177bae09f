"""One run's results."""

from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from appraisal.charts import actual_against_predicted, residuals_against_predicted
from appraisal.diagnostics import diff_specifications, fits_are_comparable
from appraisal.exports import write_sales_used
from appraisal.ratios import check_point_estimates
from models_app.core.downloads import file_download, generated_download, toml_download
from models_app.core.pages import render_class_page
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import open_field_file
from models_app.jobs.views.waiting import render_waiting_page
from models_app.modeling.models import Run, class_runs, finished_runs
from models_app.modeling.services import compare_held_out, run_suggestions
from models_app.modeling.views.model_pages import get_model_pages


def detail(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    """Show a run's results, or its progress while it has none."""
    run = get_object_or_404(Run, project=project_id, pk=run_id)
    if run.number is None and run.job:
        page = {"template": "modeling/waiting", "run": run, "current_class": run.property_class}
        return render_waiting_page(request, "models", str(run), run.job, **page)
    parent, results = run.parent, run.results
    pages = get_model_pages(run.specification.form)
    context = {
        "run": run,
        "results": results,
        "dictionary": run.dataset.dictionary,
        "runs": class_runs(run.property_class).only(
            "project", "property_class", "number", "specification_data"
        ),
        **run.cached("charts", lambda: _charts(run)),
        **pages.results_context(request, run),
    }
    if results.ratios:
        context["range_checks"] = check_point_estimates(results.ratios, run.property_class.standard)
    if parent:
        context["difference"] = compare_held_out(parent, run)
        context["changes"] = diff_specifications(parent.specification, run.specification)
        if fits_are_comparable(parent.results, results):
            context["before"] = parent.results
    return render_class_page(
        request, run.property_class, "models", pages.results_template, **context
    )


def _charts(run: Run) -> dict[str, Any]:
    sales = run.sales()
    return {
        "actual": actual_against_predicted(sales),
        "residuals": residuals_against_predicted(sales),
    }


def next_steps(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    context = {"run": run, "suggestions": run_suggestions(run)}
    return render(request, "modeling/_next.html", context | {"dictionary": run.dataset.dictionary})


@require_POST
def discard(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    """Delete a run that failed or was canceled."""
    ended = Run.objects.filter(job__status__in=[Job.Status.FAILED, Job.Status.CANCELLED])
    run = get_object_or_404(ended, project=project_id, pk=run_id, number=None)
    run.delete()
    return redirect(run.property_class.url("models"))


def specification(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, project=project_id, pk=run_id)
    return toml_download(run.specification.as_toml(), run.full_title)


def model_file(request: HttpRequest, project_id: int, run_id: int) -> HttpResponseBase:
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    return file_download(open_field_file(run.model_file), f"model-{run.number}.json")


def sales(request: HttpRequest, project_id: int, run_id: int) -> HttpResponseBase:
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    write = partial(write_sales_used, run.sales())
    return generated_download(write, f"model-{run.number}-sales.csv")
