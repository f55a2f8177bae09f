"""Pages to upload a project's files, preview them and confirm their dictionaries."""

from functools import partial

import numpy as np
import pyarrow as pa
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from appraisal import formatting
from appraisal.dictionary import MAX_DICTIONARY_BYTES, dump_dictionary
from appraisal.errors import AppraisalError
from appraisal.tables import Column, write_clean_csv
from models_app.core.downloads import file_download, generated_download, toml_download
from models_app.core.forms import errors_to_form
from models_app.core.models.project import Project
from models_app.core.pages import current_user, render_project_page
from models_app.core.pagination import requested_sort, sort_indices, wants_full_table
from models_app.datasets.forms.draft import DictionaryDraft
from models_app.datasets.forms.files import UploadForm
from models_app.datasets.models.dataset import Dataset, confirmed_datasets, imported_datasets
from models_app.datasets.services.imports import needs_rebuild, start_import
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
    """Show a dataset's dictionary and preview, or the state of its import."""
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    if dataset.profile_data is None and dataset.job:
        return render_waiting_page(
            request, "data", str(dataset), dataset.job, template="datasets/waiting", dataset=dataset
        )
    if wants_full_table(request, "rows"):
        return _clean_csv_response(dataset)
    with dataset.table() as table:
        draft = DictionaryDraft(dataset, table)
        if request.method == "POST":
            draft.read_post(request.POST, is_confirming=True)
            if draft.check():
                with errors_to_form(draft.form):
                    draft.confirm(current_user(request))
                    is_sales = dataset.kind == Dataset.Kind.SALES
                    return redirect("screening" if is_sales else "values", project_id)
        return _render_draft(request, draft)


@require_POST
def dictionary_draft(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    """Show the page with the changes that it posted, or with an uploaded dictionary, unsaved."""
    dataset = get_object_or_404(imported_datasets(project_id), pk=dataset_id)
    with dataset.table() as table:
        draft = DictionaryDraft(dataset, table)
        if file := request.FILES.get("toml"):
            try:
                unmatched = draft.read_file(file.read(MAX_DICTIONARY_BYTES + 1))
            except AppraisalError as error:
                messages.error(request, f"{file.name} was not loaded. {error}")
                return redirect(dataset)
            messages.success(request, f"Loaded {file.name}. Check it, and then confirm it.")
            if unmatched:
                names = formatting.comma_list(unmatched)
                messages.warning(request, f"It also defines {names}, which this file lacks.")
        elif "id" in request.POST:
            draft.read_post(request.POST, is_confirming=False)
            draft.open_column(
                request.POST.get("column" if "keep_open" in request.POST else "open", "")
            )
        else:
            messages.error(request, "Choose a dictionary file to upload.")
            return redirect(dataset)
        draft.check()
        return _render_draft(request, draft)


def _render_draft(request: HttpRequest, draft: DictionaryDraft) -> HttpResponse:
    dataset = draft.dataset
    open_name = draft.column_form.definition.name if draft.column_form else None
    context = {"dataset": dataset, "draft": draft, "form": draft.form, "open_name": open_name}
    if not open_name:  # the keyboard's focus returns to the column that was just closed
        context["closed_name"] = request.POST.get("column")
    if request.method == "POST" and "HX-Request" in request.headers:
        return render(request, "datasets/draft.html", context | {"project": dataset.project})
    sort = requested_sort(request, list(map(str, range(len(draft.table.names) + 1))), "0")
    context |= {
        "rows": dataset.cached(("preview", sort), partial(_preview_rows, dataset, sort)),
        "sort": sort,
        "address": dataset.get_absolute_url(),  # for the preview's links, also from a draft
        "current": confirmed_datasets(dataset.project_id, dataset.kind).first(),
        "lost_roles": () if dataset.is_described else dataset.suggested.lost_roles,
    }
    return render_project_page(request, dataset.project, "data", "datasets/dataset", **context)


def download_dictionary(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(imported_datasets(project_id), pk=dataset_id)
    content = dump_dictionary(dataset.dictionary_with_doubts)
    return toml_download(content, f"{dataset.stem} dictionary")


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
