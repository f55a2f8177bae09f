"""Select sales on a chart, by click, lasso or typed parcel id, and exclude them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from appraisal import formatting
from appraisal.arrays import IntArray
from appraisal.charts import MILLISECONDS_PER_DAY
from appraisal.sales import exclude_sales
from models_app.core.pages import current_user, parse_int
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view
from models_app.samples.views.explore import requested_map, requested_scatterplot

_MAX_SELECTED = 5_000
_MAX_LASSO_CORNERS = 2_000
_MAX_LISTED = 8


@require_POST
@sample_view("explore")
def select(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Return the panel that lists the selected sales, and asks for a reason to exclude them."""
    if typed := request.POST.get("parcels"):
        ids = pa.array([parcel.strip() for parcel in typed.split(",")], pa.string())
        selected = np.flatnonzero(pc.is_in(sample.sales.parcel_ids, ids))
        error = "No sale in the sample has such an id. Type it in full, with any leading zeros."
        return _render_panel(request, sample, selected, "" if len(selected) else error)
    if request.POST.get("outline"):
        return _render_panel(request, sample, _sales_in_lasso(request, sample))
    return _render_panel(request, sample, _sales_by_row_number(request, sample))


@require_POST
@sample_view("explore")
def exclude(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    selected = _sales_by_row_number(request, sample)
    reason = posted_reason(request)
    if not 0 < len(selected) <= _MAX_SELECTED:
        error = "Nothing was excluded: the sample has changed. Select the sales again."
        messages.error(request, error)
        return HttpResponseClientRefresh()
    if not reason:
        return _render_panel(request, sample, selected, "Give a reason, for the record.")
    screen = exclude_sales(sample.sales, selected, reason)
    sample.decide(screen, current_user(request))
    count = formatting.pluralize(len(selected), "sale")
    messages.success(request, f"Excluded {count}. You can undo that under Data, Screening.")
    return HttpResponseClientRefresh()


def posted_reason(request: HttpRequest) -> str:
    return request.POST.get("reason", "").strip()[:500]


def _sales_by_row_number(request: HttpRequest, sample: ProjectSample) -> IntArray:
    if parse_int(request.POST.get("dataset")) != sample.dataset.pk:
        return np.arange(0)  # the chart was drawn from another file, whose row numbers differ
    row_numbers = [parse_int(row) for row in request.POST.get("rows", "").split()]
    return np.flatnonzero(np.isin(sample.sales.table.row_numbers, row_numbers))


def _sales_in_lasso(request: HttpRequest, sample: ProjectSample) -> IntArray:
    try:
        corners = np.array(json.loads(request.POST["outline"]), np.float64).reshape(2, -1)
    except (ValueError, TypeError, RecursionError):
        return np.arange(0)
    query = QueryDict(request.POST.get("query", ""))
    plot = requested_map(sample) if "map" in request.POST else requested_scatterplot(sample, query)
    x, y = corners[:, :_MAX_LASSO_CORNERS]
    x = x / MILLISECONDS_PER_DAY if plot.x.is_date else x
    y = y / MILLISECONDS_PER_DAY if plot.y.is_date else y
    with np.errstate(all="ignore"):
        return plot.inside(x, y) if len(x) > 2 else np.arange(0)


def _render_panel(
    request: HttpRequest, sample: ProjectSample, selected: IntArray, error: str = ""
) -> HttpResponse:
    context = {
        "sample": sample,
        "current_class": sample.property_class,
        "count": len(selected),
        "max_count": _MAX_SELECTED,
        "rows": " ".join(map(str, sample.sales.table.row_numbers[selected[:_MAX_SELECTED]])),
        "listed": exclude_sales(sample.sales, selected[:_MAX_LISTED], "").sales,
        "error": error,
    }
    return render(request, "explore/_selection.html", context)
