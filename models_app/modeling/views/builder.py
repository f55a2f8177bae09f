"""The regression builder, and running a suggested model."""

from dataclasses import replace

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from appraisal.specification import (
    MAX_SPECIFICATION_BYTES,
    Specification,
    read_specification,
    sample_decisions,
    without_decisions,
)
from models_app.core.downloads import toml_download
from models_app.modeling.forms.builder import BuilderForm
from models_app.modeling.forms.term_choices import TermChoices, suggest_choices
from models_app.modeling.forms.terms import TermRow
from models_app.modeling.models import Run, finished_runs
from models_app.modeling.services import (
    apply_change,
    blank_specification,
    run_suggestions,
    starting_point,
    without_shared_columns,
)
from models_app.modeling.views.model_pages import get_model_pages
from models_app.modeling.views.regression import render_regression_builder
from models_app.modeling.views.submitting import requested_source, submit
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view


@sample_view("models")
def build(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Show the builder, or run or download what it holds."""
    source = requested_source(request, sample)
    if source and source.property_class.modeled_in != sample.property_class:
        return redirect(source.property_class.url("build", query={"from": source.pk}))
    if request.method != "POST":
        return _start_from(request, sample, source)
    if file := request.FILES.get("toml"):
        try:
            spec = read_specification(file.read(MAX_SPECIFICATION_BYTES + 1))
            return _show_uploaded(request, sample, spec, source)
        except AppraisalError as error:
            messages.error(request, f"{file.name} was not loaded. {error}")
    form = BuilderForm(sample, request.POST)
    action = request.POST.get("action")
    if action == "download" and (built := form.specification(runnable=False)):
        return toml_download(built.as_toml(), built.name or "specification")
    if action == "run" and (built := form.specification(runnable=True)):
        return submit(request, sample, built, source, form.cleaned_data["own_decisions"])
    return render_regression_builder(request, form, source)


def _start_from(request: HttpRequest, sample: ProjectSample, source: Run | None) -> HttpResponse:
    """Show a blank builder, or the one for the form of `source`, filled in from that run."""
    data = blank_specification(sample)
    if source:
        url_name = get_model_pages(source.specification.form).builder_url_name
        if url_name != "build":
            return redirect(sample.property_class.url(url_name, query={"from": source.pk}))
        data = starting_point(sample, source, source.specification_data)
    form = BuilderForm.from_specification(sample, data)
    if column := request.GET.get("add"):
        form.rows += map(TermRow, _choices_for_column(sample, column))
    return render_regression_builder(request, form, source)


def _show_uploaded(
    request: HttpRequest, sample: ProjectSample, spec: Specification, source: Run | None
) -> HttpResponse:
    """Show the builder for an uploaded specification's form, filled in from it."""
    data = {"valuation_date": sample.project.valuation_date} | spec.as_dict()
    data = without_shared_columns(sample, data)
    spec = replace(spec, columns=sample.dictionary.updated(spec.columns).columns)
    if sample_decisions(spec) == sample_decisions(sample.definition):
        data = without_decisions(data)
    pages = get_model_pages(spec.form)
    form = pages.builder_form.from_specification(sample, data, project_time=bool(spec.time))
    return pages.render_builder(request, form, source)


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


def _choices_for_column(sample: ProjectSample, name: str | None) -> list[TermChoices]:
    columns = [column for column in sample.columns if column.name == name]
    return [suggest_choices(column, sample.dictionary) for column in columns]


@require_POST
@sample_view("models")
def term(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Render a new row, a row after one of its choices changed, or only a row's preview."""
    if key := request.GET.get("key"):
        row = TermRow.from_post(request.POST, key)
    else:
        suggested = _choices_for_column(sample, request.POST.get("add"))
        row = TermRow(suggested[0] if suggested else TermChoices())
    changed = request.POST.get("changed", "")
    needs_expression = row.choices.use == "expression" and not row.choices.expression
    if changed.endswith("-column"):
        row.choices = replace(row.choices, base="", fill="", expression="")
    elif changed.endswith("-use") and needs_expression:
        row.choices = replace(row.choices, expression=request.POST.get(f"{key}-text", ""))
    row.check(BuilderForm(sample, request.POST, []).select_sales())
    template = "modeling/_term_check.html" if "check" in request.GET else "modeling/_term.html"
    context = {"row": row, "sample": sample, "is_new": not key}
    context["current_class"] = sample.property_class
    return render(request, template, context | {"options_open": f"{key}-more" in request.POST})


@require_POST
@sample_view("models")
def sales_in_use(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Render the count of sales and every term's preview, after the choice of sales changed."""
    form = BuilderForm(sample, request.POST)
    form.check_rows()
    context = {"form": form, "sample": sample, "current_class": sample.property_class}
    return render(request, "modeling/_sales_changed.html", context)
