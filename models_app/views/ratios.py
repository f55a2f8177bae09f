"""The Ratios step."""

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from appraisal.charts.ratios import ratio_against_worth, ratio_histogram
from appraisal.ratios.ranges import standings
from appraisal.ratios.study import by_group
from models_app.models import Project
from models_app.models.run import finished
from models_app.views.page import number, page

_MOST_GROUPS = 3_000
_FEWEST_SALES_TO_JUDGE = 5


def ratios(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    runs = finished(project_id)
    run = runs.filter(pk=number(request.GET.get("run"))).first() or runs.last()
    if run is None:
        return page(request, project, "ratios", "empty/no_models")
    chosen = {"run": run, "runs": runs.defer("results_data")}
    if (overall := run.results.ratios) is None:
        return page(request, project, "ratios", "ratios/index", **chosen)
    sales = run.sales()
    columns = [c.name for c in run.dataset.profile.columns if 1 < c.distinct <= _MOST_GROUPS]
    by, groups = request.GET.get("by", run.dataset.roles.neighbourhood), {}
    if by in columns:
        with run.dataset.table() as table:
            edited = run.specification.transfers(table).table
            used = edited.take(np.searchsorted(table.row_numbers, sales["row"]))
            levels = used.column(by).levels()
        groups = by_group(sales["estimate"].to_numpy(), sales["price"].to_numpy(), levels)
    return page(
        request,
        project,
        "ratios",
        "ratios/index",
        **chosen,
        overall=overall,
        standings=standings(overall),
        histogram=ratio_histogram(sales),
        equity=ratio_against_worth(sales, overall.median),
        columns=columns,
        by=by,
        groups=[(name, found, standings(found)) for name, found in groups.items()],
        fewest=_FEWEST_SALES_TO_JUDGE,
    )
