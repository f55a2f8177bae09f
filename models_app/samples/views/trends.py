"""The time adjustment page."""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from appraisal.charts import time_index_figure
from appraisal.dictionary import label_level
from appraisal.errors import AppraisalError
from appraisal.sales import describe_strays
from appraisal.tables import day_to_date
from appraisal.trends import (
    ALL_AREAS,
    TIME_METHODS,
    ReversedTrendError,
    TimeAdjustment,
    TimeIndex,
    alternative_time_methods,
    check_direction,
    find_disagreements,
)
from models_app.core.forms import errors_to_form
from models_app.core.pages import current_user, render_class_page
from models_app.samples.forms.trends import TimeAdjustmentForm
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view


@sample_view("data")
def time_adjustment(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Preview a time adjustment. A POST with "adopt" puts it in force.

    If it runs against the sales, that is refused, and a POST with "invert" adopts its inverse.
    """
    form = TimeAdjustmentForm(sample, request.POST)
    day = sample.cached("valuation", lambda: sample.unadjusted_sales.trend_sales().valuation_day)
    strays = sample.cached("strays", lambda: describe_strays(sample.unadjusted_sales))
    context: dict[str, Any] = {
        "sample": sample,
        "form": form,
        "valuation_date": day_to_date(day),
        "strays": strays,
        "in_force": next(iter(sample.decisions_of_kind("time")), None),
    }
    if form.is_valid() and form.time:
        with errors_to_form(form):
            index = sample.adjusted_by(form.time).time_index
            assert index is not None
            adopted = form.time if "adopt" in request.POST else None
            try:
                if form.time.is_stated:
                    sales = sample.adjusted_by(form.time).trend_sales()
                    controls = [*filter(None, [sample.roles.prior_value]), *form.controls]
                    check_direction(sales, form.time, index, controls)
            except ReversedTrendError as error:
                context["reversed_trend"] = error
                adopted = error.inverse if "invert" in request.POST else None
            if adopted:
                sample.decide(adopted, current_user(request))
                messages.success(request, "Charts and new models now use time-adjusted prices.")
                return redirect(sample.property_class.url("time"))
            context |= _preview(sample, form.time, index, form.controls)
    return render_class_page(request, sample.property_class, "data", "samples/time", **context)


def _preview(
    sample: ProjectSample, time: TimeAdjustment, index: TimeIndex, controls: tuple[str, ...]
) -> dict[str, Any]:
    """Return the index's chart and tables, with the other methods as a check."""
    alternatives = alternative_time_methods(time, controls, sample.roles.prior_value)
    others = {}
    for other in alternatives:
        with suppress(AppraisalError):  # such as too few resales
            if other_index := sample.adjusted_by(other).time_index:
                others[TIME_METHODS[other.method]] = other_index
    name = TIME_METHODS[time.method]
    indexes = {name: index} | others

    def disagreements() -> list[str]:
        sales = sample.adjusted_by(time).trend_sales()
        return list(find_disagreements(sales, time, index, alternatives))

    return {
        "index": index,
        "disagreements": sample.cached(("disagreements", time, *alternatives), disagreements),
        "figure": time_index_figure(name, index, others, sample.dictionary),
        "methods": [(key, value, value.factors[ALL_AREAS][0]) for key, value in indexes.items()],
        "area_label": sample.dictionary.label(index.by) if index.by else "",
        "areas": [
            (label_level(index.by or "", area, sample.dictionary), index.monthly_rate(area))
            for area in index.factors
            if area != ALL_AREAS
        ],
        "months": list(zip(index.months, index.factors[ALL_AREAS], strict=True)),
    }
