"""Building the next model."""

from dataclasses import replace

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from appraisal.formula.functions import FUNCTIONS, WHOLE_TERMS
from appraisal.specification import (
    MAX_BYTES,
    decisions_of,
    read_specification,
    without_decisions,
)
from models_app.core.downloads import toml_download
from models_app.core.pages import number, page
from models_app.modeling.forms.builder import BuilderForm
from models_app.modeling.forms.market import MarketForm
from models_app.modeling.forms.recipes import Recipe, first_recipe
from models_app.modeling.forms.specification import first_specification
from models_app.modeling.forms.terms import TermRow, posted_row
from models_app.modeling.models import Run, finished
from models_app.modeling.views import market_builder
from models_app.modeling.views.submitting import changed, refined, submit
from models_app.samples.services import OpenSample
from models_app.samples.views.base import sample_view


@sample_view("models")
def build(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    project = sample.project
    source = project.runs.filter(pk=number((request.POST or request.GET).get("from"))).first()
    if source and source.specification.form == "market" and request.method != "POST":
        return redirect(reverse("build_market", args=[project.pk], query={"from": source.pk}))
    form, action = _form(request, sample, source), request.POST.get("action")
    if isinstance(form, MarketForm):
        return market_builder.shown(request, form, source)
    if action in ("run", "download") and (spec := form.specification(action == "run")):
        if action == "download":
            return toml_download(spec.as_toml(), spec.name or "specification")
        return submit(request, sample, spec, source, form.cleaned_data["own_decisions"])
    form.check_rows()
    return page(
        request,
        project,
        "models",
        "models/builder",
        form=form,
        sample=sample,
        source=source,
        number=finished(project.pk).count() + 1,
        functions=[f.usage for name, f in FUNCTIONS.items() if f.usage.startswith(f"{name}(")]
        + list(WHOLE_TERMS.values()),
    )


@require_POST
@sample_view("models")
def follow(request: HttpRequest, sample: OpenSample, run_id: int) -> HttpResponse:
    """Run the next model that a finding or a suggestion proposed."""
    source = get_object_or_404(finished(sample.project.pk), pk=run_id)
    offered = [finding.fix for finding in source.findings if finding.fix]
    wanted = request.POST.get("change")
    if all(change.label != wanted for change in offered):
        offered = [suggestion.change for suggestion in source.suggestions()]
    for change in offered:
        if change.label == wanted:
            spec = changed(sample, source, change)
            return submit(request, sample, spec, source, source.own_decisions)
    return redirect(source)


def _form(request: HttpRequest, sample: OpenSample, source: Run | None) -> BuilderForm | MarketForm:
    if request.method != "POST":
        form = BuilderForm.showing(
            sample,
            refined(sample, source, source.specification_data)
            if source
            else first_specification(sample),
        )
        form.rows += [TermRow(recipe) for recipe in _picked(sample, request.GET.get("add"))]
        return form
    if file := request.FILES.get("toml"):
        try:
            spec = read_specification(file.read(MAX_BYTES + 1))
            data = {"valuation_date": sample.project.valuation_date} | spec.as_dict()
            ours = decisions_of(spec) == decisions_of(sample.definition)
            data = without_decisions(data) if ours else data
            if spec.form == "market":
                return MarketForm.showing(sample, data, bool(spec.time))
            return BuilderForm.showing(sample, data)
        except AppraisalError as error:
            messages.error(request, f"{file.name} was not loaded. {error}")
    return BuilderForm(sample, request.POST)


def _picked(sample: OpenSample, name: str | None) -> list[Recipe]:
    return [first_recipe(column) for column in sample.columns if column.name == name]


@require_POST
@sample_view("models")
def term(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    """A new row, a row after one of its pickers changed, or just the check of what was typed."""
    if key := request.GET.get("key"):
        row = posted_row(request.POST, key)
    else:
        row = TermRow(next(iter(_picked(sample, request.POST.get("add"))), Recipe()))
    changed = request.POST.get("changed", "")
    if changed.endswith("-column"):
        row.recipe = replace(row.recipe, base="", fill="", expression="")
    elif changed.endswith("-use") and row.recipe.use == "expression" and not row.recipe.expression:
        row.recipe = replace(row.recipe, expression=request.POST.get(f"{key}-text", ""))
    row.check(BuilderForm(sample, request.POST, []).choose_sales())
    template = "models/_term_check.html" if "check" in request.GET else "models/_term.html"
    return render(
        request,
        template,
        {"row": row, "sample": sample, "fresh": not key, "more": f"{key}-more" in request.POST},
    )


@require_POST
@sample_view("models")
def sales_in_use(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    form = BuilderForm(sample, request.POST)
    form.check_rows()
    return render(request, "models/_sales_changed.html", {"form": form, "sample": sample})
