"""A run's residuals, its influential sales and its stability."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from appraisal import formatting
from appraisal.charts import (
    Figure,
    quantile_plot,
    residual_histogram,
    residual_map,
    residuals_against,
)
from appraisal.diagnostics import (
    DiagnosticContext,
    coefficient_stability,
    influential_sales,
    outlying_sales,
    predictor_axis,
    predictor_names,
    sale_coordinates,
    spatial_autocorrelation,
)
from appraisal.exploration import PlotAxis
from appraisal.sales import exclude_sales
from models_app.core.downloads import tables_csv_download
from models_app.core.pages import current_user, parse_int, render_class_page
from models_app.core.pagination import wants_full_table
from models_app.datasets.services.decisions import add_decision
from models_app.modeling.models import finished_runs
from models_app.modeling.services import diagnose, open_diagnostic_context
from models_app.modeling.views.submitting import submit
from models_app.samples.services import open_sample
from models_app.samples.views.exclusion import posted_reason

_MAX_LISTED = 50
_CASE_COLUMNS = ["parcel", "row", "date", "price", "estimate", "standardised", "leverage", "cooks"]
_CASE_LISTS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "casewise": outlying_sales,
    "influential": lambda sales: influential_sales(sales, len(sales)),
}


def diagnostics(request: HttpRequest, project_id: int, run_id: int) -> HttpResponseBase:
    """Show a run's residual plots and outliers, or download one of its lists of sales."""
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    for name, cases in _CASE_LISTS.items():
        if wants_full_table(request, name):
            sales = _with_text_dates(cases(run.sales())[_CASE_COLUMNS])
            table = pa.Table.from_pandas(sales, preserve_index=False)
            return tables_csv_download([table], f"model-{run.number}-{name}.csv")
    dictionary = run.dataset.dictionary
    residuals = diagnose(run, _residual_context)
    chosen = min(parse_int(request.GET.get("term")), len(residuals["axes"]) - 1)

    def against(context: DiagnosticContext) -> Figure:
        axis = predictor_axis(context, chosen).labeled(dictionary)
        return residuals_against(context.run.sales, axis)

    by_term = residuals["axes"] and diagnose(run, against, (chosen, run.dataset.description_key))
    page = residuals | {"run": run, "results": run.results, "chosen": chosen, "against": by_term}
    page["dictionary"] = dictionary
    return render_class_page(request, run.property_class, "models", "modeling/diagnostics", **page)


def _residual_context(context: DiagnosticContext) -> dict[str, Any]:
    sales = context.run.sales
    days = context.sales.days
    outlying = _CASE_LISTS["casewise"](sales)
    influential = _CASE_LISTS["influential"](sales)
    page_context: dict[str, Any] = {
        "axes": list(enumerate(predictor_names(context))),
        "by_fit": residuals_against(sales, PlotAxis("Fitted value", sales["fitted"].to_numpy())),
        "histogram": residual_histogram(sales),
        "quantiles": quantile_plot(sales),
        "outlying": _with_text_dates(outlying[:_MAX_LISTED]).to_dict("records"),
        "outliers": len(outlying),
        "influential": _with_text_dates(influential[:_MAX_LISTED]).to_dict("records"),
        "more_outlying": len(outlying) > _MAX_LISTED,
        "more_influential": len(influential) > _MAX_LISTED,
    }
    if not np.isnan(days).all():
        page_context["in_time"] = residuals_against(sales, PlotAxis("Sale date", days, True))
    if (points := sale_coordinates(context)) and (moran := spatial_autocorrelation(context)):
        page_context |= {"moran": moran, "on_map": residual_map(sales, *points)}
    return page_context


def _with_text_dates(sales: pd.DataFrame) -> pd.DataFrame:
    dates = sales["date"].dt.strftime("%b %d, %Y").fillna("")
    return sales.assign(date=dates.str.replace(" 0", " "))  # Windows has no %-d


def stability_table(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    """Render how far each coefficient moves when some of the sales are left out."""
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    refits = diagnose(run, coefficient_stability)
    rows = []
    for coefficient in run.results.coefficients:
        name = coefficient.name
        moves = [(refit.rates.get(name), refit.changes_in_se.get(name)) for refit in refits]
        rows.append((coefficient, moves))
    rows.sort(key=lambda row: -max((abs(move or 0) for _, move in row[1]), default=0))
    context = {"refits": refits, "rows": rows, "dictionary": run.dataset.dictionary}
    return render(request, "modeling/_stability.html", context)


@require_POST
def exclude(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    """Exclude the checked sales from the project's sample."""
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    rows = [parse_int(text) for text in request.POST.getlist("row")]
    with open_diagnostic_context(run) as context:
        checked = np.isin(context.sales.table.row_numbers, rows)
        rule = exclude_sales(context.sales, np.flatnonzero(checked), posted_reason(request))
    if not rule.sales or not rule.reason:
        messages.error(request, "Nothing was excluded. Check the sales, and give a reason.")
        return redirect("diagnostics", project_id, run_id)
    if run.own_decisions:  # such a run ignores the project's sample, so it gets the rule itself
        spec = run.specification
        spec = replace(spec, name="Without the checked sales", screens=(*spec.screens, rule))
        with open_sample(run.project, run.dataset, run.property_class) as sample:
            return submit(request, sample, spec, run, own_decisions=True)
    add_decision(run.project, rule, current_user(request), property_class=run.property_class)
    count = formatting.pluralize(len(rule.sales), "sale")
    messages.success(request, f"Excluded {count} from the sample. Run the model again.")
    return redirect(run.property_class.url("build", query={"from": run_id}))
