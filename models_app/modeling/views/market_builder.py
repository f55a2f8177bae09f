"""Building a market model: in one click, from its columns, or by one change to the last."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from appraisal import formatting
from appraisal.approaches.forms import form_named
from appraisal.approaches.market.controls import controlled, term_of
from appraisal.diagnostics.changes import Change
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import columns_in, parse
from appraisal.preparation.edits import source_columns
from appraisal.specification import Specification
from appraisal.tables.names import name_key
from models_app.core.downloads import toml_download
from models_app.core.pages import number, page
from models_app.datasets.models.dataset import Dataset, confirmed
from models_app.modeling.forms.market import DIRECTIONS, LOCATIONS, MarketForm
from models_app.modeling.forms.recipes import number_text
from models_app.modeling.models import Run, finished
from models_app.modeling.views.submitting import changed, refined, submit
from models_app.samples.services import OpenSample
from models_app.samples.views.base import sample_view


@sample_view("models")
def build(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    source = sample.project.runs.filter(
        pk=number((request.POST or request.GET).get("from"))
    ).first()
    action = request.POST.get("action")
    if action in ("run", "download"):
        form = MarketForm(sample, request.POST)
    elif source and source.specification.form == "market":
        spec = refined(sample, source, source.specification_data)
        form = MarketForm.showing(sample, spec, bool(source.specification.time))
    else:
        form = MarketForm.showing(sample)
    if action and (made := form.specification()):
        if action == "download":
            return toml_download(made.as_toml(), made.name or "specification")
        if action == "best":
            made, source = (
                replace(made, name="The market model"),
                finished(sample.project.pk).last(),
            )
            _warn_of_lacking_columns(request, form, made)
        return submit(request, sample, made, source, form.cleaned_data["own_decisions"])
    return shown(request, form, source)


def _warn_of_lacking_columns(request: HttpRequest, form: MarketForm, spec: Specification) -> None:
    if parcels := confirmed(form.sample.project.pk, Dataset.Kind.PARCELS).first():
        there = {name_key(column.name) for column in parcels.profile.columns}
        read = [name for term in spec.terms for name in columns_in(parse(term))]
        if lacking := [n for n in source_columns(read, spec.edits) if name_key(n) not in there]:
            messages.warning(
                request,
                f"{parcels} has no {formatting.comma_list(lacking)}. When you value it, say which of "
                "its columns hold the same; or drop them from the model.",
            )


def shown(request: HttpRequest, form: MarketForm, source: Run | None) -> HttpResponse:
    project = form.sample.project
    context: dict[str, Any] = {"form": form, "sample": form.sample, "source": source}
    context |= {"number": finished(project.pk).count() + 1, "directions": DIRECTIONS}
    return page(request, project, "models", "market/builder", **context)


@require_POST
@sample_view("models")
def control(request: HttpRequest, sample: OpenSample, run_id: int) -> HttpResponse:
    source = get_object_or_404(finished(sample.project.pk), pk=run_id)
    spec, given = source.specification, request.POST
    try:
        if (location := given.get("location", "")) in LOCATIONS and spec.form == "market":
            change = Change.to(replace(spec, location=location), LOCATIONS[location])  # type: ignore[arg-type]
        elif (term := term_of(source.model, number(given.get("table")))) is None:
            raise Http404
        elif "drop" in given:
            change = Change.to(*controlled(spec, term, drop=True))
        elif "order" in given:
            change = Change.to(*controlled(spec, term, order=given["order"]))
        else:
            fixed = given.get("at", ""), float(number_text(given.get("factor", ""), "The factor"))
            change = Change.to(*controlled(spec, term, fixed=fixed))
        spec = changed(sample, source, change)
        form_named(spec.form).check(sample.table, replace(spec, time=None))
    except AppraisalError as error:
        messages.error(request, str(error))
        query = {"table": number(given.get("table"))}
        return redirect(reverse("market_tables", args=[sample.project.pk, run_id], query=query))
    return submit(request, sample, spec, source, source.own_decisions)
