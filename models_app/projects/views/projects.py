"""The list of projects, and each one's settings and members."""

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from models_app.access.permissions import Permission, get_access
from models_app.core.changes import form_changes
from models_app.core.forms import errors_to_form
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.membership import (
    PROJECT_ROLES,
    describe_roles,
    restorable_projects,
    save_new_project,
    set_roles,
    visible_projects,
)
from models_app.core.models.project import Project
from models_app.core.models.user import User
from models_app.core.pages import current_user, render_project_page
from models_app.jobs.models.job import Job
from models_app.jobs.services import cancel_job
from models_app.projects.forms import MemberForm, ProjectForm


def home(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    model_count = Count("runs", filter=Q(runs__number__isnull=False), distinct=True)
    counts = {"models": model_count, "class_count": Count("classes", distinct=True)}
    projects = visible_projects(user).order_by("-id").annotate(**counts)
    administered = user.memberships.filter(administrator=True)
    context = {
        "projects": [project for project in projects if not project.archived],
        "archived": [project for project in projects if project.archived],
        "administered": administered.values_list("project", flat=True),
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
        project = form.instance
        record_event(project, AuditKind.PROJECT, "Changed the settings", changes, ("settings",))
        project.save(update_fields=form.changed_data)


@transaction.atomic
def _set_state(project_id: int, description: str, **state: object) -> Project:
    """Update the project's fields, and record the change in its history."""
    if not Project.objects.filter(pk=project_id, erased=None).update(**state):
        raise Http404  # it was erased while this request waited
    project = Project.objects.get(pk=project_id)
    record_event(project, AuditKind.PROJECT, description)
    return project


def archive(request: HttpRequest, project_id: int) -> HttpResponse:
    archived = "restore" not in request.POST
    description = "Archived the project" if archived else "Took the project out of the archive"
    _set_state(project_id, description, archived=archived)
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


def members(request: HttpRequest, project_id: int) -> HttpResponse:
    """List a project's members, and save a change to one's roles."""
    project = get_object_or_404(Project, pk=project_id)
    form = MemberForm(request.POST or None)
    refused: dict[User, set[str]] = {}  # so that the boxes stay as they were checked
    if form.is_valid():
        user = form.cleaned_data["user"]
        with errors_to_form(form):
            set_roles(project, user, form.new_roles)
            messages.success(request, f"{user}: {describe_roles(form.new_roles)}.")
            still_member = visible_projects(current_user(request)).filter(pk=project_id).exists()
            return redirect(request.path if still_member else "home")
        refused = {} if form.new_roles is None else {user: form.new_roles}
    memberships = project.memberships.select_related("user").order_by("user__username")
    users = User.objects.filter(is_active=True).order_by("username")
    can_add = Permission.ADMINISTER in get_access(request).permissions
    context = {
        "form": form,
        "roles": PROJECT_ROLES,
        "members": ({member.user: member.roles for member in memberships} | refused).items(),
        "non_members": users.exclude(memberships__project=project) if can_add else (),
        "office_administrators": users.filter(is_superuser=True),
    }
    return render_project_page(request, project, "members", "projects/members", **context)
