"""The history of a project, or of the whole office."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from models_app.core.downloads import rows_csv_download
from models_app.core.models.audit_event import AuditEvent
from models_app.core.models.project import Project
from models_app.core.pages import render_project_page
from models_app.core.pagination import requested_sort, sort_queryset
from models_app.projects.forms import HistoryFilterForm

_PAGE_SIZE = 100
_SORTS = {
    "when": "id",
    "who": "user__username",
    "project": "project__name",
    "about": "kind",
    "what": "description",
}
_COLUMNS = ("entry", "when", "who", "through", "project", "about", "what", "changes", "address")


def _form(request: HttpRequest, project_id: int | None) -> tuple[Project | None, HistoryFilterForm]:
    project = None if project_id is None else get_object_or_404(Project, pk=project_id)
    return project, HistoryFilterForm(project, request.GET)


def history(request: HttpRequest, project_id: int | None = None) -> HttpResponse:
    project, form = _form(request, project_id)
    sort = requested_sort(request, _SORTS, "-when")
    paginator = Paginator(sort_queryset(form.matching_events(), _SORTS, sort), _PAGE_SIZE)
    events = paginator.get_page(request.GET.get("page"))
    context = {"form": form, "events": events, "sort": sort}
    if project:
        return render_project_page(request, project, "trail", "projects/history", **context)
    return render(request, "projects/history.html", context)


def download(request: HttpRequest, project_id: int | None = None) -> HttpResponseBase:
    project, form = _form(request, project_id)
    names = _COLUMNS[:-1] if project else _COLUMNS  # addresses are for office administrators
    rows = (_csv_row(event)[: len(names)] for event in form.matching_events().reverse().iterator())
    return rows_csv_download(names, rows, "history.csv")


def _csv_row(event: AuditEvent) -> list[str]:
    cells = (
        event.pk,
        timezone.localtime(event.created).isoformat(" ", "seconds"),
        event.actor,
        event.via,
        event.project or "",
        event.get_kind_display(),
        event.description,
        "; ".join(event.change_descriptions),
        event.ip_address,
    )
    return list(map(str, cells))
