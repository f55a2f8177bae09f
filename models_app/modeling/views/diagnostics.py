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
from django.urls import reverse
from django.views.decorators.http import require_POST

from appraisal import formatting
from appraisal.charts import diagnostics as charts
from appraisal.charts.figure import Figure
from appraisal.diagnostics import residuals
from appraisal.diagnostics.context import Probe
from appraisal.exploration.scatter import Axis
from models_app.core.downloads import csv_of_blocks
from models_app.core.pages import author, number, page
from models_app.core.pagination import wanted_whole
from models_app.datasets.models.decision import decide
from models_app.modeling.models import finished
from models_app.modeling.views.submitting import submit
from models_app.samples.services import open_sample
from models_app.samples.views.exclusion import exclusion_of, reason_given

_MOST_LISTED = 50
_CASE = ["parcel", "row", "date", "price", "estimate", "standardised", "leverage", "cooks"]
_CASES: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "casewise": residuals.outlying,
    "influential": lambda sales: residuals.influential(sales, len(sales)),
}


def diagnostics(request: HttpRequest, project_id: int, run_id: int) -> HttpResponseBase:
    run = get_object_or_404(finished(project_id), pk=run_id)
    for name, cases in _CASES.items():
        if wanted_whole(request, name):
            table = pa.Table.from_pandas(_dated(cases(run.sales())[_CASE]), preserve_index=False)
            return csv_of_blocks([table], f"model-{run.number}-{name}.csv")
    found = run.diagnose(_misses)
    chosen = min(number(request.GET.get("term")), len(found["axes"]) - 1)

    def against(probe: Probe) -> Figure:
        return charts.residuals_against(probe.run.sales, residuals.term_axis(probe, chosen))

    return page(
        request,
        run.project,
        "models",
        "models/diagnostics",
        run=run,
        results=run.results,
        chosen=chosen,
        against=found["axes"] and run.diagnose(against, chosen),
        **found,
    )


def _misses(probe: Probe) -> dict[str, Any]:
    sales, days = probe.run.sales, probe.sales.days
    outlying, influential = (cases(sales) for cases in _CASES.values())
    found: dict[str, Any] = {
        "axes": list(enumerate(residuals.term_names(probe))),
        "by_fit": charts.residuals_against(sales, Axis("Fitted value", sales["fitted"].to_numpy())),
        "histogram": charts.residual_histogram(sales),
        "quantiles": charts.quantile_plot(sales),
        "outlying": _records(outlying[:_MOST_LISTED]),
        "outliers": len(outlying),
        "influential": _records(influential[:_MOST_LISTED]),
        "more_outlying": len(outlying) > _MOST_LISTED,
        "more_influential": len(influential) > _MOST_LISTED,
    }
    if not np.isnan(days).all():
        found["in_time"] = charts.residuals_against(sales, Axis("Sale date", days, True))
    if (places := residuals.coordinates(probe)) and (moran := residuals.location_test(probe)):
        found |= {"moran": moran, "on_map": charts.residual_map(sales, *places)}
    return found


def _dated(sales: pd.DataFrame) -> pd.DataFrame:
    return sales.assign(date=sales["date"].dt.strftime("%d %b %Y").fillna(""))


def _records(sales: pd.DataFrame) -> Any:
    return _dated(sales).to_dict("records")


def stability_table(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    run = get_object_or_404(finished(project_id), pk=run_id)
    refits = run.diagnose(residuals.stability)
    rows = [
        (each, [(refit.rates.get(each.name), refit.moves.get(each.name)) for refit in refits])
        for each in run.results.coefficients
    ]
    rows.sort(key=lambda row: -max((abs(move or 0) for _, move in row[1]), default=0))
    return render(request, "models/_stability.html", {"refits": refits, "rows": rows})


@require_POST
def exclude(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    run = get_object_or_404(finished(project_id), pk=run_id)
    with run.probe() as probe:
        ticked = np.isin(
            probe.sales.table.row_numbers, list(map(number, request.POST.getlist("row")))
        )
        rule = exclusion_of(probe.sales, np.flatnonzero(ticked), reason_given(request))
    if not rule.sales or not rule.reason:
        messages.error(request, "Nothing was excluded. Tick the sales, and give a reason.")
        return redirect("diagnostics", project_id, run_id)
    if run.own_decisions:  # the project's sample does not reach such a run
        spec = run.specification
        spec = replace(spec, name="Without the ticked sales", screens=(*spec.screens, rule))
        with open_sample(run.project, run.dataset) as sample:
            return submit(request, sample, spec, run, own=True)
    decide(run.project, rule, author(request))
    excluded = formatting.pluralize(len(rule.sales), "sale")
    messages.success(
        request, f"Excluded {excluded} from the sample. Run the model again without them."
    )
    return redirect(reverse("build", args=[project_id], query={"from": run_id}))
