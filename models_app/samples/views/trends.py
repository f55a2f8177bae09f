"""The market's trend, and the time adjustment."""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from appraisal.charts.trends import index_figure
from appraisal.errors import AppraisalError
from appraisal.tables.dates import date_of
from appraisal.trends.adjustment import EVERYWHERE, METHODS, TimeAdjustment, TimeIndex
from appraisal.trends.suggestion import rival_methods
from models_app.core.forms import refusals
from models_app.core.pages import author, page
from models_app.datasets.models.decision import decide
from models_app.samples.forms.trends import TimeForm
from models_app.samples.services import OpenSample
from models_app.samples.views.base import sample_view


@sample_view("data")
def trends(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    form = TimeForm(sample, request.POST)
    day = sample.cached("valuation day", lambda: sample.unadjusted.evidence().valuation_day)
    found: dict[str, Any] = {"valuation_date": date_of(day)}
    if form.is_valid() and form.time:
        with refusals(form):
            index = sample.adjusted_by(form.time).index
            if "adopt" in request.POST:
                decide(sample.project, form.time, author(request))
                messages.success(request, "Charts and new models now use time-adjusted prices.")
                return redirect("time", sample.project.pk)
            assert index is not None
            found |= _compared(sample, form, form.time, index)
    in_force = next(iter(sample.of_kind("time")), None)
    return page(
        request,
        sample.project,
        "data",
        "sample/time",
        sample=sample,
        form=form,
        in_force=in_force,
        **found,
    )


def _compared(
    sample: OpenSample, form: TimeForm, time: TimeAdjustment, index: TimeIndex
) -> dict[str, Any]:
    others = {}
    for rival in rival_methods(time, form.controls, sample.roles.prior_value):
        with suppress(AppraisalError):  # such as too few resales
            others[METHODS[rival.method]] = sample.adjusted_by(rival).index
    rivals = {name: other for name, other in others.items() if other}
    name = METHODS[time.method]
    return {
        "index": index,
        "figure": index_figure(name, index, rivals),
        "methods": [
            (n, each, each.factors[EVERYWHERE][0]) for n, each in ({name: index} | rivals).items()
        ],
        "areas": [(area, index.monthly_rate(area)) for area in index.factors if area],
        "months": list(zip(index.months, index.factors[EVERYWHERE], strict=True)),
    }
