"""The list of projects, and each one's settings."""

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from models_app.core.changes import form_changes
from models_app.core.forms import errors_to_form
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.membership import (
    restorable_projects,
    save_new_project,
    visible_projects,
)
from models_app.core.models.project import Project
from models_app.core.pages import current_user, render_project_page
from models_app.jobs.models.job import Job
from models_app.jobs.services import cancel_job
from models_app.projects.forms.projects import ProjectForm


def home(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    projects = (
        visible_projects(user)
        .order_by("-id")
        .annotate(models=Count("runs", filter=Q(runs__number__isnull=False)))
    )
    context = {
        "projects": [project for project in projects if not project.archived],
        "archived": [project for project in projects if project.archived],
        "administered": user.memberships.filter(administrator=True).values_list(
            "project", flat=True
        ),
        "deleted": restorable_projects(user),
    }
    return render(request, "projects/home.html", context)


def create(request: HttpRequest) -> HttpResponse:
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        return redirect(save_new_project(form.instance, current_user(request)))
    return render(request, "projects/form.html", {"form": form})


def edit(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    form = ProjectForm(request.POST or None, instance=Project.objects.get(pk=project_id))
    if form.is_valid():
        with errors_to_form(form):
            _save(form)
            messages.success(request, "Saved. Models already run keep their own valuation date.")
            return redirect(project)
    return render_project_page(request, project, "settings", "projects/form", form=form)


@transaction.atomic
def _save(form: ProjectForm) -> None:
    if changes := form_changes(form):
        record_event(
            form.instance, AuditKind.PROJECT, "Changed the settings", changes, ("settings",)
        )
        form.instance.save(update_fields=form.changed_data)


@transaction.atomic
def _set_state(project_id: int, what: str, **state: object) -> Project:
    """Update the project's fields, and record `what` in its history."""
    if not Project.objects.filter(pk=project_id, erased=None).update(**state):
        raise Http404  # it was erased while this request waited
    project = Project.objects.get(pk=project_id)
    record_event(project, AuditKind.PROJECT, what)
    return project


def archive(request: HttpRequest, project_id: int) -> HttpResponse:
    archived = "restore" not in request.POST
    what = "Archived the project" if archived else "Took the project out of the archive"
    _set_state(project_id, what, archived=archived)
    return redirect("home")


def delete(request: HttpRequest, project_id: int) -> HttpResponse:
    """Hide the project and cancel its jobs. Its data stays until it is erased."""
    project = _set_state(project_id, "Deleted the project", deleted=timezone.now())
    for job in project.jobs.filter(status__in=Job.ACTIVE):
        cancel_job(job)
    messages.success(request, f"Deleted {project}. You can restore it below.")
    return redirect("home")


def restore(request: HttpRequest, project_id: int) -> HttpResponse:
    return redirect(_set_state(project_id, "Restored the project", deleted=None))
