"""Correcting how a file is read."""

from contextlib import suppress

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from appraisal.errors import AppraisalError
from appraisal.tables.readers.delimited import NEEDS_LAYOUT
from appraisal.tables.readers.fixed_width import first_lines, guess_layout
from appraisal.tables.readers.settings_file import settings_toml
from models_app.core.downloads import toml_download
from models_app.core.forms import refusals
from models_app.core.models.audit_event import Kind, differences, record
from models_app.core.models.membership import visible_projects
from models_app.core.models.project import lock
from models_app.core.pages import author, number, page
from models_app.datasets.forms.reading import KINDS, ReadOptionsForm
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.views.datasets import start_import
from models_app.jobs import queue
from models_app.jobs.models.job_result import opened

_HEAD_BYTES = 2**16
_LINES_SHOWN = 14


def reading(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    uploads = Dataset.objects.exclude(original="")
    dataset = get_object_or_404(uploads, project=project_id, pk=dataset_id)
    saved = (
        uploads.filter(project__in=visible_projects(author(request)))
        .exclude(read_options={})
        .exclude(parquet="")
        .exclude(pk=dataset_id)
    )
    question = dataset.job.question if dataset.job else None
    if like := saved.filter(pk=number(request.POST.get("like"))).first():
        return _read_again(request, dataset, like.read_options)
    if question and request.POST.get("answer") in dict(question["choices"]):
        answer = {question["option"]: request.POST["answer"]}
        return _read_again(request, dataset, dataset.read_options | answer)
    lines: list[str] = []
    with opened(dataset.original) as file, suppress(AppraisalError):  # it may not be text
        lines = first_lines(file.read(_HEAD_BYTES))
    wants_layout = dataset.job and NEEDS_LAYOUT in dataset.job.error
    form = ReadOptionsForm(
        dataset, request.POST or None, guess_layout(lines) if wants_layout else ()
    )
    if form.is_valid():
        with refusals(form):
            return _read_again(request, dataset, form.options)
    lines = [line[:250] for line in lines[:_LINES_SHOWN]]
    return page(
        request,
        dataset.project,
        "data",
        "data/reading",
        dataset=dataset,
        form=form,
        kinds=KINDS,
        saved=saved.select_related("project")[:50],
        lines=lines if all(line.expandtabs().isprintable() for line in lines) else [],
        ruler="".join(f"{end:·>10}" for end in range(10, max(map(len, lines), default=0) + 10, 10)),
    )


@transaction.atomic
def _read_again(request: HttpRequest, dataset: Dataset, options: dict[str, object]) -> HttpResponse:
    """In place until something relies on the file; after that, as its next version."""
    lock(dataset.project_id)
    dataset = get_object_or_404(Dataset, pk=dataset.pk)
    changes = differences(dataset.read_options, options)
    record(
        dataset.project, Kind.DATA, f"Changed how to read {dataset}", changes, ("file", dataset.pk)
    )
    if dataset.in_use or dataset.confirmed or dataset.job is None or dataset.job.active:
        again = Dataset(
            project=dataset.project, kind=dataset.kind, name=dataset.name, read_options=options
        )
        with opened(dataset.original) as file:
            again.original.save("original", File(file), save=False)
        start_import(request, again, dataset)
        return redirect(again)
    earlier = dataset.parquet.name
    dataset.read_options, dataset.profile_data, dataset.parquet = options, None, ""
    dataset.save(update_fields=["read_options", "profile_data", "parquet"])
    queue.retry(dataset.job, even_if_done=True)
    if earlier:  # last, since nothing before it may have been refused
        default_storage.delete(earlier)
    return redirect(dataset)


def settings(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    return toml_download(settings_toml(dataset.options), "import settings")
