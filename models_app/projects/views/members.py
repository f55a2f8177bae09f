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
    project, form = get_object_or_404(Project, pk=project_id), MemberForm(request.POST or None)
    typed: dict[User, set[str]] = {}
    if form.is_valid():
        user = form.cleaned_data["user"]
        with refusals(form):
            set_roles(project, user, form.wanted)
            messages.success(request, f"{user}: {in_words(form.wanted)}.")
            still_in = visible_projects(author(request)).filter(pk=project_id).exists()
            return redirect(request.path if still_in else "home")
        typed = {} if form.wanted is None else {user: form.wanted}
    every = project.memberships.select_related("user").order_by("user__username")
    others = User.objects.filter(is_active=True).exclude(memberships__project=project)
    return page(
        request,
        project,
        "members",
        "people/members",
        form=form,
        roles=ROLES,
        members=({each.user: each.roles for each in every} | typed).items(),
        others=others.order_by("username") if Right.ADMINISTER in visit_of(request).rights else (),
        office=User.objects.filter(is_active=True, is_superuser=True).order_by("username"),
    )
