"""Excluding the sales that were clicked or lassoed on a chart, or named by their parcels."""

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
from appraisal.charts.exploration import MILLISECONDS_A_DAY
from appraisal.sales.screens import Chosen, sale_at
from appraisal.sales.selection import Selection
from models_app.core.pages import author, number
from models_app.datasets.models.decision import decide
from models_app.samples.services import OpenSample
from models_app.samples.views.base import sample_view
from models_app.samples.views.explore import plotted

MOST_AT_ONCE = 5_000
_MOST_CORNERS = 2_000
_MOST_LISTED = 8


def reason_given(request: HttpRequest) -> str:
    return request.POST.get("reason", "").strip()[:500]


def exclusion_of(sales: Selection, chosen: IntArray, reason: str) -> Chosen:
    named = tuple(sale_at(sales.transfers, at) for at in sales.positions[chosen])
    return Chosen(sales=named, reason=reason)


def _named_rows(request: HttpRequest, sample: OpenSample) -> IntArray:
    """Row numbers mean something only in the file that the chart was drawn from."""
    same_file = number(request.POST.get("dataset")) == sample.dataset.pk
    rows = [number(row) for row in request.POST.get("rows", "").split()] if same_file else []
    return np.flatnonzero(np.isin(sample.sales.table.row_numbers, rows))


def _of_parcels(typed: str, sales: Selection) -> IntArray:
    ids = pa.array([each.strip() for each in typed.split(",")], pa.string())
    return np.flatnonzero(pc.is_in(sales.transfers.labels.take(sales.positions), ids))


def _lassoed(request: HttpRequest, sample: OpenSample) -> IntArray:
    try:
        x, y = np.array(json.loads(request.POST["outline"]), np.float64).reshape(2, -1)[
            :, :_MOST_CORNERS
        ]
    except (ValueError, TypeError, RecursionError):
        return np.arange(0)
    points = plotted(sample, QueryDict(request.POST.get("query", "")), "map" in request.POST)
    x, y = (
        c / (MILLISECONDS_A_DAY if axis.dated else 1) for c, axis in ((x, points.x), (y, points.y))
    )
    with np.errstate(all="ignore"):
        return points.inside(x, y) if len(x) > 2 else np.arange(0)


def _panel(
    request: HttpRequest, sample: OpenSample, chosen: IntArray, error: str = ""
) -> HttpResponse:
    sales = sample.sales
    context = {
        "sample": sample,
        "count": len(chosen),
        "most": MOST_AT_ONCE,
        "rows": " ".join(map(str, sales.table.row_numbers[chosen[:MOST_AT_ONCE]])),
        "listed": [sale_at(sales.transfers, at) for at in sales.positions[chosen[:_MOST_LISTED]]],
        "error": error,
    }
    return render(request, "explore/_selection.html", context)


@require_POST
@sample_view("explore")
def selection(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    if typed := request.POST.get("parcels"):
        chosen = _of_parcels(typed, sample.sales)
        none = "No sale in the sample has such an id. Type it in full, with any leading zeros."
        return _panel(request, sample, chosen, "" if len(chosen) else none)
    chosen = (_lassoed if request.POST.get("outline") else _named_rows)(request, sample)
    return _panel(request, sample, chosen)


@require_POST
@sample_view("explore")
def exclude(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    chosen = _named_rows(request, sample)
    reason = reason_given(request)
    if not 0 < len(chosen) <= MOST_AT_ONCE:
        messages.error(
            request, "Nothing was excluded: the sample has changed. Select the sales again."
        )
        return HttpResponseClientRefresh()
    if not reason:
        return _panel(request, sample, chosen, "Give a reason, for the record.")
    decide(sample.project, exclusion_of(sample.sales, chosen, reason), author(request))
    messages.success(
        request,
        f"Excluded {formatting.pluralize(len(chosen), 'sale')}. You can undo that under Data, Screening.",
    )
    return HttpResponseClientRefresh()
