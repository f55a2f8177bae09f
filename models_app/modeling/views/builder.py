"""The regression builder, and running a suggested model."""

from dataclasses import replace

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from appraisal.formula import BUILTINS, TERM_FUNCTIONS
from appraisal.specification import (
    MAX_SPECIFICATION_BYTES,
    read_specification,
    sample_decisions,
    without_decisions,
)
from models_app.core.downloads import toml_download
from models_app.core.pages import parse_int, render_project_page
from models_app.modeling.forms.builder import BuilderForm
from models_app.modeling.forms.market import MarketForm
from models_app.modeling.forms.term_choices import TermChoices, suggest_choices
from models_app.modeling.forms.terms import TermRow
from models_app.modeling.models import Run, finished_runs
from models_app.modeling.services import (
    apply_change,
    blank_specification,
    run_suggestions,
    starting_point,
)
from models_app.modeling.views import market_builder
from models_app.modeling.views.submitting import submit
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view


@sample_view("models")
def build(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Show the builder, or run or download what it holds."""
    project = sample.project
    source = project.runs.filter(pk=parse_int((request.POST or request.GET).get("from"))).first()
    if source and source.specification.form == "market" and request.method != "POST":
        return redirect(reverse("build_market", args=[project.pk], query={"from": source.pk}))
    form = _builder_form(request, sample, source)
    action = request.POST.get("action")
    if isinstance(form, MarketForm):
        return market_builder.render_market_builder(request, form, source)
    if action in ("run", "download") and (spec := form.specification(action == "run")):
        if action == "download":
            return toml_download(spec.as_toml(), spec.name or "specification")
        return submit(request, sample, spec, source, form.cleaned_data["own_decisions"])
    form.check_rows()
    usages = [entry.usage for name, entry in BUILTINS.items() if entry.usage.startswith(f"{name}(")]
    return render_project_page(
        request,
        project,
        "models",
        "modeling/builder",
        form=form,
        sample=sample,
        source=source,
        number=finished_runs(project.pk).count() + 1,
        functions=[*usages, *TERM_FUNCTIONS.values()],
    )


@require_POST
@sample_view("models")
def run_suggestion(request: HttpRequest, sample: ProjectSample, run_id: int) -> HttpResponse:
    """Run the next model that a finding or a suggestion proposed."""
    source = get_object_or_404(finished_runs(sample.project.pk), pk=run_id)
    offered = [finding.fix for finding in source.findings if finding.fix]
    wanted = request.POST.get("change")
    if all(change.label != wanted for change in offered):
        offered = [suggestion.change for suggestion in run_suggestions(source)]
    for change in offered:
        if change.label == wanted:
            spec = apply_change(sample, source, change)
            return submit(request, sample, spec, source, source.own_decisions)
    return redirect(source)


def _builder_form(
    request: HttpRequest, sample: ProjectSample, source: Run | None
) -> BuilderForm | MarketForm:
    """Return the form as it was posted, or filled in from `source` or an uploaded file."""
    if request.method != "POST":
        data = blank_specification(sample)
        if source:
            data = starting_point(sample, source, source.specification_data)
        form = BuilderForm.from_specification(sample, data)
        form.rows += [
            TermRow(choices) for choices in _choices_for_column(sample, request.GET.get("add"))
        ]
        return form
    if file := request.FILES.get("toml"):
        try:
            spec = read_specification(file.read(MAX_SPECIFICATION_BYTES + 1))
            data = {"valuation_date": sample.project.valuation_date} | spec.as_dict()
            if sample_decisions(spec) == sample_decisions(sample.definition):
                data = without_decisions(data)
            if spec.form == "market":
                return MarketForm.from_specification(sample, data, bool(spec.time))
            return BuilderForm.from_specification(sample, data)
        except AppraisalError as error:
            messages.error(request, f"{file.name} was not loaded. {error}")
    return BuilderForm(sample, request.POST)


def _choices_for_column(sample: ProjectSample, name: str | None) -> list[TermChoices]:
    return [suggest_choices(column) for column in sample.columns if column.name == name]


@require_POST
@sample_view("models")
def term(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Render a new row, a row after one of its choices changed, or only a row's preview."""
    if key := request.GET.get("key"):
        row = TermRow.from_post(request.POST, key)
    else:
        row = TermRow(
            next(iter(_choices_for_column(sample, request.POST.get("add"))), TermChoices())
        )
    changed = request.POST.get("changed", "")
    if changed.endswith("-column"):
        row.choices = replace(row.choices, base="", fill="", expression="")
    elif (
        changed.endswith("-use") and row.choices.use == "expression" and not row.choices.expression
    ):
        row.choices = replace(row.choices, expression=request.POST.get(f"{key}-text", ""))
    row.check(BuilderForm(sample, request.POST, []).select_sales())
    template = "modeling/_term_check.html" if "check" in request.GET else "modeling/_term.html"
    return render(
        request,
        template,
        {"row": row, "sample": sample, "fresh": not key, "more": f"{key}-more" in request.POST},
    )


@require_POST
@sample_view("models")
def sales_in_use(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Render the count of sales and every term's preview, after the choice of sales changed."""
    form = BuilderForm(sample, request.POST)
    form.check_rows()
    return render(request, "modeling/_sales_changed.html", {"form": form, "sample": sample})
