"""A project's members."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from models_app.access.rights import Right, visit_of
from models_app.core.forms import refusals
from models_app.core.models.membership import ROLES, in_words, set_roles, visible_projects
from models_app.core.models.project import Project
from models_app.core.models.user import User
from models_app.core.pages import author, page
from models_app.projects.forms.members import MemberForm


def members(request: HttpRequest, project_id: int) -> HttpResponse:
    """List a project's members, and save a change to one's roles."""
    project = get_object_or_404(Project, pk=project_id)
    form = MemberForm(request.POST or None)
    refused: dict[User, set[str]] = {}  # so that the boxes stay as they were checked
    if form.is_valid():
        user = form.cleaned_data["user"]
        with refusals(form):
            set_roles(project, user, form.new_roles)
            messages.success(request, f"{user}: {in_words(form.new_roles)}.")
            still_member = visible_projects(author(request)).filter(pk=project_id).exists()
            return redirect(request.path if still_member else "home")
        refused = {} if form.new_roles is None else {user: form.new_roles}
    memberships = project.memberships.select_related("user").order_by("user__username")
    others = User.objects.filter(is_active=True).exclude(memberships__project=project)
    return page(
        request,
        project,
        "members",
        "people/members",
        form=form,
        roles=ROLES,
        members=({member.user: member.roles for member in memberships} | refused).items(),
        others=others.order_by("username") if Right.ADMINISTER in visit_of(request).rights else (),
        office=User.objects.filter(is_active=True, is_superuser=True).order_by("username"),
    )
