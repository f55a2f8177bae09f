"""The time adjustment page."""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from appraisal.charts import time_index_figure
from appraisal.errors import AppraisalError
from appraisal.tables import day_to_date
from appraisal.trends import (
    ALL_AREAS,
    TIME_METHODS,
    TimeAdjustment,
    TimeIndex,
    alternative_time_methods,
)
from models_app.core.forms import errors_to_form
from models_app.core.pages import current_user, render_project_page
from models_app.datasets.services.decisions import add_decision
from models_app.samples.forms.trends import TimeAdjustmentForm
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view


@sample_view("data")
def time_adjustment(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Preview a time adjustment. A POST with "adopt" puts it in force."""
    form = TimeAdjustmentForm(sample, request.POST)
    day = sample.cached("valuation", lambda: sample.unadjusted_sales.trend_sales().valuation_day)
    context: dict[str, Any] = {
        "sample": sample,
        "form": form,
        "valuation_date": day_to_date(day),
        "in_force": next(iter(sample.decisions_of_kind("time")), None),
    }
    if form.is_valid() and form.time:
        with errors_to_form(form):
            index = sample.adjusted_by(form.time).time_index
            assert index is not None
            if "adopt" in request.POST:
                add_decision(sample.project, form.time, current_user(request))
                messages.success(request, "Charts and new models now use time-adjusted prices.")
                return redirect("time", sample.project.pk)
            context |= _preview(sample, form.time, index, form.controls)
    return render_project_page(request, sample.project, "data", "samples/time", **context)


def _preview(
    sample: ProjectSample, time: TimeAdjustment, index: TimeIndex, controls: tuple[str, ...]
) -> dict[str, Any]:
    """Return the index's chart and tables, with the other methods as a check."""
    others = {}
    for other in alternative_time_methods(time, controls, sample.roles.prior_value):
        with suppress(AppraisalError):  # such as too few resales
            if other_index := sample.adjusted_by(other).time_index:
                others[TIME_METHODS[other.method]] = other_index
    name = TIME_METHODS[time.method]
    indexes = {name: index} | others
    return {
        "index": index,
        "figure": time_index_figure(name, index, others),
        "methods": [(key, value, value.factors[ALL_AREAS][0]) for key, value in indexes.items()],
        "areas": [(area, index.monthly_rate(area)) for area in index.factors if area != ALL_AREAS],
        "months": list(zip(index.months, index.factors[ALL_AREAS], strict=True)),
    }
