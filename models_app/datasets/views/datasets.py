"""Pages to upload a project's files, preview them and confirm their roles."""

from functools import partial

import numpy as np
import pyarrow as pa
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from appraisal.dictionary import suggest_dictionary
from appraisal.errors import AppraisalError
from appraisal.tables import Column, write_clean_csv
from models_app.core.changes import form_changes
from models_app.core.downloads import file_download, generated_download
from models_app.core.forms import errors_to_form, selected_codes
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import Project
from models_app.core.pages import current_user, render_project_page
from models_app.core.pagination import requested_sort, sort_indices, wants_full_table
from models_app.datasets.forms import RolesForm, SalesRolesForm, UploadForm
from models_app.datasets.models.dataset import Dataset, confirmed_datasets, imported_datasets
from models_app.datasets.services.imports import needs_rebuild, start_import
from models_app.datasets.services.roles import set_valid_codes
from models_app.jobs.models.job_result import open_field_file
from models_app.jobs.views.waiting import render_waiting_page

_PREVIEW_ROWS = 12


def index(request: HttpRequest, project_id: int) -> HttpResponse:
    """List the project's files, and take uploads."""
    project = get_object_or_404(Project, pk=project_id)
    form = UploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        previous = project.datasets.filter(pk=form.cleaned_data["previous"] or 0).first()
        for file in form.uploads:
            dataset = Dataset(project=project, kind=form.cleaned_data["kind"], name=str(file.name))
            if previous:
                dataset.read_options = previous.read_options
            dataset.original.save("original", file, save=False)
            start_import(dataset, current_user(request), previous)
        return redirect(dataset) if len(form.uploads) == 1 else redirect("data", project_id)
    datasets = list(project.datasets.select_related("job"))
    sections = []
    for kind in Dataset.Kind.values:
        of_kind = [dataset for dataset in datasets if dataset.kind == kind]
        sections.append((kind, of_kind, confirmed_datasets(project_id, kind).first()))
    context = {
        "form": form,
        "sections": sections,
        "outdated": list(filter(needs_rebuild, datasets)),
        "importing": any(dataset.job and dataset.job.active for dataset in datasets),
        "can_combine": len(datasets) > 1,
    }
    return render_project_page(request, project, "data", "datasets/index", **context)


def detail(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponseBase:
    """Show a dataset's preview and roles, or the state of its import."""
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    if dataset.profile_data is None and dataset.job:
        return render_waiting_page(
            request, "data", str(dataset), dataset.job, template="datasets/waiting", dataset=dataset
        )
    if wants_full_table(request, "rows"):
        return _clean_csv_response(dataset)
    is_sales = dataset.kind == Dataset.Kind.SALES
    with dataset.table() as table:
        form_class = SalesRolesForm if is_sales else RolesForm
        form = form_class(dataset, table, request.POST or None)
        if form.is_valid():
            with errors_to_form(form):
                _confirm_roles(request, dataset, form)
                return redirect("screening" if is_sales else "values", project_id)
    sort = requested_sort(request, [str(number) for number in range(len(table.names) + 1)], "0")
    rows = dataset.cached(("preview", sort), partial(_preview_rows, dataset, sort))
    current = confirmed_datasets(project_id, dataset.kind).first()
    context = {"form": form, "rows": rows, "sort": sort, "dataset": dataset, "current": current}
    return render_project_page(request, dataset.project, "data", "datasets/dataset", **context)


def _preview_rows(dataset: Dataset, sort: str) -> list[tuple[int, list[tuple[str, bool]]]]:
    """Return the first rows' numbers and cells. `sort` is a column's number, or 0 for the row's."""
    with dataset.table() as table:
        if column_number := abs(int(sort)):
            column = table.column(table.names[column_number - 1])
            is_text = column.kind == "text"
            keys = column.text if is_text else pa.array(column.values, from_pandas=True)
        else:
            keys = pa.array(table.row_numbers)
        row_numbers = table.row_numbers[sort_indices(keys, sort)[:_PREVIEW_ROWS]]
    with dataset.table(around_row=row_numbers) as table:
        positions = np.searchsorted(table.row_numbers, row_numbers)
        columns = [
            _preview_cells(table.column_uncached(name).take(positions)) for name in table.names
        ]
    return [(row, cells) for row, *cells in zip(row_numbers.tolist(), *columns, strict=True)]


def _preview_cells(column: Column) -> list[tuple[str, bool]]:
    """Return each cell's shortened text, and whether to align it as a number."""
    cells = column.clean_text.fill_null("").to_pylist()
    return [(Truncator(cell).chars(40), column.kind == "number") for cell in cells]


def _clean_csv_response(dataset: Dataset) -> HttpResponseBase:
    name = f"{dataset.stem}, as read" if dataset.original else dataset.name
    with dataset.table() as table:
        return generated_download(partial(write_clean_csv, table), f"{name}.csv")


@transaction.atomic
def _confirm_roles(request: HttpRequest, dataset: Dataset, form: RolesForm) -> None:
    # The first time, the form's initial values are only guesses, so they are not logged.
    changes = form_changes(form, is_new=not dataset.is_described)
    text = f"Confirmed the roles of {dataset}, now the current {dataset.kind} file"
    record_event(dataset.project, AuditKind.DATA, text, changes, ("file", dataset.pk))
    known = dataset.dictionary.with_roles(form.roles())
    dataset.set_dictionary(suggest_dictionary(form.table, known).without_doubts())
    dataset.confirmed = timezone.now()
    dataset.save(update_fields=["dictionary_data", "roles_data", "confirmed"])
    if isinstance(form, SalesRolesForm):
        codes = selected_codes(form.cleaned_data["valid_codes"])
        column = form.cleaned_data["validity"]
        set_valid_codes(dataset.project, column, codes, current_user(request))


def validity_codes(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    """Render the check boxes for the codes of the validity column that was just chosen."""
    dataset = get_object_or_404(imported_datasets(project_id), pk=dataset_id)
    with dataset.table() as table:
        form = SalesRolesForm(dataset, table)
        form.offer_codes(request.GET.get("validity", ""))
    return render(request, "datasets/_codes.html", {"form": form})


def download(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponseBase:
    """Send the original file. An appended or joined table has none, and is sent as CSV."""
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    if dataset.original:
        return file_download(open_field_file(dataset.original), dataset.name)
    return _clean_csv_response(get_object_or_404(imported_datasets(project_id), pk=dataset_id))


@require_POST
def remove(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    try:
        dataset.delete()
        messages.success(request, f"Removed {dataset}.")
    except AppraisalError:
        message = f"{dataset} stays, because a model, a roll or a table depends on it."
        messages.error(request, message)
    return redirect("data", project_id)
