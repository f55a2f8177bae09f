"""A project's members."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from models_app.access.permissions import Permission, get_access
from models_app.core.forms import errors_to_form
from models_app.core.models.membership import (
    PROJECT_ROLES,
    describe_roles,
    set_roles,
    visible_projects,
)
from models_app.core.models.project import Project
from models_app.core.models.user import User
from models_app.core.pages import current_user, render_project_page
from models_app.projects.forms.members import MemberForm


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
    non_members = User.objects.filter(is_active=True).exclude(memberships__project=project)
    return render_project_page(
        request,
        project,
        "members",
        "projects/members",
        form=form,
        roles=PROJECT_ROLES,
        members=({member.user: member.roles for member in memberships} | refused).items(),
        non_members=non_members.order_by("username")
        if Permission.ADMINISTER in get_access(request).permissions
        else (),
        office_administrators=User.objects.filter(is_active=True, is_superuser=True).order_by(
            "username"
        ),
    )
