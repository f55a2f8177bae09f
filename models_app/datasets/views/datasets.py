"""The project's files: upload, preview and roles."""

from functools import partial
from pathlib import PurePath

import numpy as np
import pyarrow as pa
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from appraisal.serialization import to_data
from appraisal.tables.column import Column
from appraisal.tables.writers.delimited import write_clean_csv
from models_app.core.downloads import attachment, written
from models_app.core.forms import changes_in, refusals
from models_app.core.models.audit_event import Kind, record
from models_app.core.models.project import Project
from models_app.core.pages import author, page
from models_app.core.pagination import order_of, sort_asked, wanted_whole
from models_app.datasets.forms.reading import UploadForm
from models_app.datasets.forms.roles import RolesForm, SalesRolesForm, roles_form
from models_app.datasets.models.dataset import Dataset, confirmed, readable
from models_app.datasets.models.decision import decide, undo
from models_app.jobs import queue
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import opened
from models_app.jobs.views.waiting import waiting

_PREVIEW_ROWS = 12


def data(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    form = UploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        previous = project.datasets.filter(pk=form.cleaned_data["previous"] or 0).first()
        for file in form.uploads:
            dataset = Dataset(project=project, kind=form.cleaned_data["kind"], name=str(file.name))
            if previous:
                dataset.read_options = previous.read_options
            dataset.original.save("original", file, save=False)
            start_import(request, dataset, previous)
        return redirect(dataset) if len(form.uploads) == 1 else redirect("data", project_id)
    datasets = list(project.datasets.select_related("job"))
    kinds = [
        (kind, [d for d in datasets if d.kind == kind], confirmed(project_id, kind).first())
        for kind in Dataset.Kind.values
    ]
    busy = any(dataset.job and dataset.job.active for dataset in datasets)
    several = len(datasets) > 1
    return page(
        request, project, "data", "data/index", form=form, kinds=kinds, busy=busy, several=several
    )


@transaction.atomic
def start_import(request: HttpRequest, dataset: Dataset, previous: Dataset | None = None) -> None:
    while previous and (later := previous.successors.first()):
        previous = later
    dataset.previous, dataset.version = previous, previous.version + 1 if previous else 1
    dataset.author, dataset.job = author(request), queue.submit(dataset.project, Job.Kind.IMPORT)
    dataset.save()


def detail(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponseBase:
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    if dataset.profile_data is None and dataset.job:
        return waiting(
            request, "data", str(dataset), dataset.job, template="data/waiting", dataset=dataset
        )
    if wanted_whole(request, "rows"):
        return _clean_copy(dataset)
    with dataset.table() as table:
        form = roles_form(dataset, table, request.POST or None)
        if form.is_valid():
            with refusals(form):
                _confirm(request, dataset, form)
                then = "screening" if dataset.kind == Dataset.Kind.SALES else "values"
                return redirect(then, project_id)
    sort = sort_asked(request, [str(at) for at in range(len(table.names) + 1)], "0")
    rows = dataset.cached(("preview", sort), partial(_preview, dataset, sort))
    current = confirmed(project_id, dataset.kind).first()
    return page(
        request,
        dataset.project,
        "data",
        "data/dataset",
        form=form,
        rows=rows,
        sort=sort,
        dataset=dataset,
        current=current,
    )


def _preview(dataset: Dataset, sort: str) -> list[tuple[int, list[tuple[str, bool]]]]:
    """The first rows by the column of that number, 0 being the row's own. True marks a number."""
    with dataset.table() as table:
        if at := abs(int(sort)):
            by = table.column(table.names[at - 1])
            keys = by.text if by.kind == "text" else pa.array(by.values, from_pandas=True)
        else:
            keys = pa.array(table.row_numbers)
        wanted = table.row_numbers[order_of(keys, sort)[:_PREVIEW_ROWS]]
    with dataset.table(around_row=wanted) as blocks:
        at_hand = np.searchsorted(blocks.row_numbers, wanted)
        columns = [_cells(blocks.glance(name).take(at_hand)) for name in blocks.names]
    return [(row, cells) for row, *cells in zip(wanted.tolist(), *columns, strict=True)]


def _cells(column: Column) -> list[tuple[str, bool]]:
    cut = (Truncator(cell).chars(40) for cell in column.clean_text.fill_null("").to_pylist())
    return [(cell, column.kind == "number") for cell in cut]


def _clean_copy(dataset: Dataset) -> HttpResponseBase:
    name = f"{PurePath(dataset.name).stem}, as read" if dataset.original else dataset.name
    with dataset.table() as table:
        return written(partial(write_clean_csv, table), f"{name}.csv")


@transaction.atomic
def _confirm(request: HttpRequest, dataset: Dataset, form: RolesForm) -> None:
    # At first the form shows guesses, which were never in force.
    changes = changes_in(form, afresh=not dataset.roles_data)
    what = f"Confirmed the roles of {dataset}, now the current {dataset.kind} file"
    record(dataset.project, Kind.DATA, what, changes, ("file", dataset.pk))
    dataset.roles_data, dataset.confirmed = to_data(form.roles()), timezone.now()
    dataset.save(update_fields=["roles_data", "confirmed"])
    if isinstance(form, SalesRolesForm):
        rule, project = form.validity_rule(), dataset.project
        replaced = [earlier.pk for earlier in form.validity_rules() if earlier.step != rule]
        undo(project.decisions.filter(pk__in=replaced), author(request))
        if rule:
            decide(project, rule, author(request))


def validity_codes(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(readable(project_id), pk=dataset_id)
    with dataset.table() as table:
        form = SalesRolesForm(dataset, table)
        form.offer_codes(request.GET.get("validity", ""))
    return render(request, "data/_codes.html", {"form": form})


def original(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponseBase:
    """An appended or joined table has no original, and is written as CSV."""
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    if dataset.original:
        return attachment(opened(dataset.original), dataset.name)
    return _clean_copy(get_object_or_404(readable(project_id), pk=dataset_id))


@require_POST
def remove(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    try:
        dataset.delete()
        messages.success(request, f"Removed {dataset}.")
    except AppraisalError:
        messages.error(
            request, f"{dataset} stays, because a model, a roll or a table depends on it."
        )
    return redirect("data", project_id)
