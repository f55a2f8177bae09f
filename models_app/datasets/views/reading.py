"""Pages to change and download a file's import settings."""

from contextlib import suppress

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from appraisal.errors import AppraisalError
from appraisal.tables import dump_settings, first_lines, guess_layout, needs_layout
from models_app.core.downloads import toml_download
from models_app.core.forms import errors_to_form
from models_app.core.models.membership import visible_projects
from models_app.core.models.project import lock_project
from models_app.core.pages import current_user, parse_int, render_project_page
from models_app.datasets.forms.files import KIND_CHOICES, ReadOptionsForm
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.services.imports import reimport
from models_app.jobs.models.job_result import open_field_file

_HEAD_BYTES = 2**16
_LINES_SHOWN = 14


def import_settings(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    """Take new settings from another file, an answer to the job's question, or the form."""
    uploads = Dataset.objects.exclude(original="")
    dataset = get_object_or_404(uploads, project=project_id, pk=dataset_id)
    visible = uploads.filter(project__in=visible_projects(current_user(request)))
    with_settings = visible.exclude(read_options={}).exclude(parquet="").exclude(pk=dataset_id)
    if source := with_settings.filter(pk=parse_int(request.POST.get("like"))).first():
        return _read_again(request, dataset, source.read_options)
    question = dataset.job.question if dataset.job else None
    if question and request.POST.get("answer") in dict(question["choices"]):
        answer = {question["option"]: request.POST["answer"]}
        return _read_again(request, dataset, dataset.read_options | answer)
    with open_field_file(dataset.original) as file:
        head = file.read(_HEAD_BYTES)
    lines: list[str] = []
    with suppress(AppraisalError):  # it may not be text
        lines = first_lines(head)
    failed = dataset.job and dataset.job.error
    guess = guess_layout(lines) if failed and needs_layout(head, dataset.options) else ()
    form = ReadOptionsForm(dataset, request.POST or None, guess)
    if form.is_valid():
        with errors_to_form(form):
            return _read_again(request, dataset, form.options)
    lines = [line[:250] for line in lines[:_LINES_SHOWN]]
    width = max(map(len, lines), default=0)
    context = {
        "dataset": dataset,
        "form": form,
        "kind_choices": KIND_CHOICES,
        "other_files": with_settings.select_related("project")[:50],
        "lines": lines if all(line.expandtabs().isprintable() for line in lines) else [],
        "ruler": "".join(f"{position:·>10}" for position in range(10, width + 10, 10)),
    }
    return render_project_page(request, dataset.project, "data", "datasets/reading", **context)


@transaction.atomic
def _read_again(request: HttpRequest, dataset: Dataset, options: dict[str, object]) -> HttpResponse:
    lock_project(dataset.project_id)
    dataset = get_object_or_404(Dataset, pk=dataset.pk)  # it may have changed before the lock
    return redirect(reimport(dataset, options, current_user(request)))


def download_settings(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    return toml_download(dump_settings(dataset.options), "import settings")
