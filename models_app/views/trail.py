"""The history of a project, or of the whole office."""

from itertools import islice
from typing import IO

import pyarrow as pa
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from appraisal.tables.writing import write_csv
from models_app.forms.trail import TrailForm
from models_app.models import Entry, Project
from models_app.views.outputs import written
from models_app.views.page import page

_PAGE_SIZE = 100
_ROWS_AT_ONCE = 5_000
_COLUMNS = ("entry", "when", "who", "through", "project", "about", "what", "changes", "address")


def _form(request: HttpRequest, project_id: int | None) -> tuple[Project | None, TrailForm]:
    project = None if project_id is None else get_object_or_404(Project, pk=project_id)
    return project, TrailForm(project, request.GET)


def history(request: HttpRequest, project_id: int | None = None) -> HttpResponse:
    project, form = _form(request, project_id)
    found = Paginator(form.found(), _PAGE_SIZE).get_page(request.GET.get("page"))
    if project:
        return page(request, project, "trail", "people/trail", form=form, found=found)
    return render(request, "people/trail.html", {"form": form, "found": found})


def download(request: HttpRequest, project_id: int | None = None) -> HttpResponseBase:
    project, form = _form(request, project_id)
    names = _COLUMNS[:-1] if project else _COLUMNS  # addresses are for office administrators
    return written(lambda file: _write(form.found(), names, file), "history.csv")


def _write(entries: QuerySet[Entry], names: tuple[str, ...], file: IO[bytes]) -> None:
    schema = pa.schema([(name, pa.string()) for name in names])
    write_csv(schema.empty_table(), file)
    rows = map(_row, entries.reverse().iterator())
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        write_csv(pa.Table.from_pylist(some, schema), file, header=False)


def _row(entry: Entry) -> dict[str, str]:
    cells = (
        entry.pk,
        timezone.localtime(entry.at).isoformat(" ", "seconds"),
        entry.who,
        entry.via,
        entry.project or "",
        entry.get_kind_display(),
        entry.what,
        "; ".join(entry.changes_in_words),
        entry.address,
    )
    return dict(zip(_COLUMNS, map(str, cells), strict=True))
