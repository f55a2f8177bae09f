"""Building the next model."""

from dataclasses import replace

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from appraisal.formula.functions import FUNCTIONS
from appraisal.specification import MAX_BYTES, read_specification
from appraisal.tables.table import Table
from models_app.forms.builder import BuilderForm, first_specification
from models_app.forms.recipes import Recipe, first_recipe
from models_app.forms.terms import TermRow, posted_row
from models_app.jobs import queue
from models_app.models import Dataset, Job, Project, Run
from models_app.models.dataset import confirmed
from models_app.models.run import finished
from models_app.views.page import author, number, page
from models_app.views.runs import toml_download


def build(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    given = request.POST or request.GET
    source = project.runs.filter(pk=number(given.get("from"))).first()
    datasets = confirmed(project_id, Dataset.Kind.SALES)
    dataset = datasets.filter(pk=number(given.get("dataset"))).first()
    dataset = dataset or (source.dataset if source else datasets.first())
    if dataset is None:
        return page(request, project, "models", "empty/no_sales")
    with dataset.table() as table:
        form = _form(request, table, dataset, source)
        action = request.POST.get("action")
        if action in ("run", "download") and (spec := form.specification(action == "run")):
            if action == "download":
                return toml_download(spec, spec.name or "specification")
            parent = source if source is None or source.number else source.parent
            run = Run(project=project, author=author(request), dataset=dataset, parent=parent)
            run.specification_data = spec.as_dict()
            with transaction.atomic():
                run.job = queue.submit(project, Job.Kind.CALIBRATE)
                run.save()
            return redirect(run)
        form.check_rows()
    return page(
        request,
        project,
        "models",
        "models/builder",
        form=form,
        dataset=dataset,
        datasets=datasets,
        columns=dataset.characteristics,
        source=source,
        number=finished(project_id).count() + 1,
        functions=[f.usage for name, f in FUNCTIONS.items() if f.usage.startswith(f"{name}(")],
    )


def _form(request: HttpRequest, table: Table, dataset: Dataset, source: Run | None) -> BuilderForm:
    if request.method != "POST":
        spec = source.specification_data if source else first_specification(dataset)
        renamed = {"name": ""} if source and source.number else {}
        form = BuilderForm.showing(table, spec | renamed)
        form.rows += [TermRow(recipe) for recipe in _picked(dataset, request.GET.get("add"))]
        return form
    if file := request.FILES.get("toml"):
        try:
            spec = read_specification(file.read(MAX_BYTES + 1)).as_dict()
            dated = {"valuation_date": dataset.project.valuation_date}
            return BuilderForm.showing(table, dated | spec)
        except AppraisalError as error:
            messages.error(request, f"{file.name} was not loaded. {error}")
    return BuilderForm(table, request.POST)


def _picked(dataset: Dataset, name: str | None) -> list[Recipe]:
    return [first_recipe(column) for column in dataset.profile.columns if column.name == name]


def _posted_dataset(request: HttpRequest, project_id: int) -> Dataset:
    datasets = confirmed(project_id, Dataset.Kind.SALES)
    return get_object_or_404(datasets, pk=number(request.POST.get("dataset")))


@require_POST
def term(request: HttpRequest, project_id: int) -> HttpResponse:
    """A new row, a row after one of its pickers changed, or just the check of what was typed."""
    dataset = _posted_dataset(request, project_id)
    if key := request.GET.get("key"):
        row = posted_row(request.POST, key)
    else:
        row = TermRow(next(iter(_picked(dataset, request.POST.get("add"))), Recipe()))
    changed = request.POST.get("changed", "")
    if changed.endswith("-column"):
        row.recipe = replace(row.recipe, base="", fill="")
    elif changed.endswith("-use") and row.recipe.use == "expression":
        row.recipe = replace(row.recipe, expression=request.POST.get(f"{key}-text", ""))
    with dataset.table() as table:
        row.check(BuilderForm(table, request.POST, []).choose_sales())
    template = "models/_term_check.html" if "check" in request.GET else "models/_term.html"
    return render(request, template, {"row": row, "dataset": dataset, "fresh": not key})


@require_POST
def sales_in_use(request: HttpRequest, project_id: int) -> HttpResponse:
    dataset = _posted_dataset(request, project_id)
    with dataset.table() as table:
        form = BuilderForm(table, request.POST)
        form.check_rows()
    return render(request, "models/_sales_changed.html", {"form": form, "dataset": dataset})
