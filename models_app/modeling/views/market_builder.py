"""Build a market model: in one click, from its columns, or by one change to an earlier model."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from appraisal import formatting
from appraisal.approaches import (
    MarketModel,
    check_market_specification,
    drop_table,
    find_table_term,
    fix_table_factor,
    set_table_direction,
)
from appraisal.diagnostics import SpecificationChange
from appraisal.errors import AppraisalError
from appraisal.formula import columns_in, parse_syntax
from appraisal.preparation import source_columns
from appraisal.specification import Specification
from appraisal.tables import name_key
from models_app.core.downloads import toml_download
from models_app.core.pages import parse_int, render_class_page
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.modeling.forms.market import DIRECTION_CHOICES, LOCATION_CHOICES, MarketForm
from models_app.modeling.forms.term_choices import number_text
from models_app.modeling.models import Run, class_runs
from models_app.modeling.services import apply_change, starting_point
from models_app.modeling.views.market import get_market_run_or_404
from models_app.modeling.views.submitting import requested_source, submit
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view


@sample_view("models")
def build(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Show the builder, or act on it: "run" or "download" the form, or run the default "best"."""
    parent = requested_source(request, sample)
    if parent and parent.property_class.modeled_in != sample.property_class:
        return redirect(parent.property_class.url("build_market", query={"from": parent.pk}))
    action = request.POST.get("action")
    if action in ("run", "download"):
        form = MarketForm(sample, request.POST)
    elif parent and parent.form.family == "market":
        data = starting_point(sample, parent, parent.specification_data)
        form = MarketForm.from_specification(sample, data, bool(parent.specification.time))
    else:
        form = MarketForm.from_specification(sample)
    spec = form.specification() if action else None
    if spec is None:
        return render_market_builder(request, form, parent)
    if action == "download":
        return toml_download(spec.as_toml(), spec.name or "specification")
    if action == "best":
        spec = replace(spec, name="The market model")
        parent = class_runs(sample.property_class).last()
        _warn_of_missing_columns(request, sample, spec)
    return submit(request, sample, spec, parent, form.cleaned_data["own_decisions"])


def _warn_of_missing_columns(
    request: HttpRequest, sample: ProjectSample, spec: Specification
) -> None:
    if parcels := confirmed_datasets(sample.project.pk, Dataset.Kind.PARCELS).first():
        available = {name_key(column.name) for column in parcels.profile.columns}
        names = [name for term in spec.terms for name in columns_in(parse_syntax(term))]
        needed = source_columns(names, spec.edits)
        if missing := [name for name in needed if name_key(name) not in available]:
            messages.warning(
                request,
                f"{parcels} has no {formatting.comma_list(missing)}. When you value it, choose the "
                "columns that hold the same data, or drop them from the model.",
            )


def render_market_builder(
    request: HttpRequest, form: MarketForm, parent: Run | None
) -> HttpResponse:
    property_class = form.sample.property_class
    context = {"form": form, "sample": form.sample, "parent": parent}
    context |= {"number": class_runs(property_class).count() + 1, "directions": DIRECTION_CHOICES}
    return render_class_page(request, property_class, "models", "market/builder", **context)


@require_POST
@sample_view("models")
def change_model(request: HttpRequest, sample: ProjectSample, run_id: int) -> HttpResponse:
    """Run the next model, with one change to a table or to how location is modeled."""
    parent, model = get_market_run_or_404(sample.project.pk, run_id)
    try:
        changed, label = _posted_change(request.POST, parent.specification, model)
        spec = apply_change(sample, parent, SpecificationChange.from_specification(changed, label))
        check_market_specification(sample.raw_table, replace(spec, time=None))
    except AppraisalError as error:
        messages.error(request, str(error))
        query = {"table": parse_int(request.POST.get("table"))}
        return redirect(reverse("market_tables", args=[sample.project.pk, run_id], query=query))
    return submit(request, sample, spec, parent, parent.own_decisions)


def _posted_change(data: Any, spec: Specification, model: MarketModel) -> tuple[Specification, str]:
    if data.get("location") in LOCATION_CHOICES:
        return replace(spec, location=data["location"]), LOCATION_CHOICES[data["location"]]
    term = find_table_term(model, parse_int(data.get("table")))
    if term is None:
        raise Http404
    if "drop" in data:
        return drop_table(spec, term)
    if "order" in data:
        return set_table_direction(spec, term, data["order"])
    factor = float(number_text(data.get("factor", ""), "The factor"))
    return fix_table_factor(spec, term, data.get("at", "").strip(), factor)
