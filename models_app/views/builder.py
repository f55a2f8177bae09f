"""Building the next model."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from appraisal.formula.functions import FUNCTIONS, WHOLE_TERMS
from appraisal.specification import (
    MAX_BYTES,
    Specification,
    decisions_of,
    read_specification,
    specification_from,
    without_decisions,
)
from models_app.forms.builder import BuilderForm, first_specification
from models_app.forms.recipes import Recipe, first_recipe
from models_app.forms.terms import TermRow, posted_row
from models_app.jobs import queue
from models_app.models import Job, Run
from models_app.models.run import finished
from models_app.models.sample import OpenSample
from models_app.views.page import author, number, page, sample_view
from models_app.views.runs import toml_download


@sample_view("models")
def build(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    project = sample.project
    source = project.runs.filter(pk=number((request.POST or request.GET).get("from"))).first()
    form, action = _form(request, sample, source), request.POST.get("action")
    if action in ("run", "download") and (spec := form.specification(action == "run")):
        if action == "download":
            return toml_download(spec.as_toml(), spec.name or "specification")
        return _submit(request, sample, spec, source, form.cleaned_data["own_decisions"])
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


@transaction.atomic
def _submit(
    request: HttpRequest, sample: OpenSample, spec: Specification, source: Run | None, own: bool
) -> HttpResponse:
    run = Run.objects.create(
        project=sample.project,
        author=author(request),
        dataset=sample.dataset,
        parent=source if source is None or source.number else source.parent,
        specification_data=spec.as_dict(),
        own_decisions=own,
        job=queue.submit(sample.project, Job.Kind.CALIBRATE),
    )
    return redirect(run)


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
            spec = change.applied_to(source.specification)
            spec = specification_from(
                _refined(sample, source, spec.as_dict()) | {"name": spec.name}
            )
            decisions = {} if source.own_decisions else decisions_of(sample.definition)
            return _submit(
                request, sample, replace(spec, **decisions), source, source.own_decisions
            )
    return redirect(source)


def _form(request: HttpRequest, sample: OpenSample, source: Run | None) -> BuilderForm:
    if request.method != "POST":
        form = BuilderForm.showing(
            sample,
            _refined(sample, source, source.specification_data)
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
            return BuilderForm.showing(sample, without_decisions(data) if ours else data)
        except AppraisalError as error:
            messages.error(request, f"{file.name} was not loaded. {error}")
    return BuilderForm(sample, request.POST)


def _refined(sample: OpenSample, source: Run, spec: dict[str, Any]) -> dict[str, Any]:
    """The run's terms, on the project's sample and valuation date as they are now."""
    spec = spec if source.own_decisions else without_decisions(spec)
    if source.number is None:
        return dict(spec)
    roles = first_specification(sample) if source.dataset != sample.dataset else {}
    date = sample.project.valuation_date or spec.get("valuation_date")
    return {**spec, **roles, "name": "", "valuation_date": date}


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
