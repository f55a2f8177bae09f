"""The list of projects, and each one's settings."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from models_app.forms.projects import ProjectForm
from models_app.models import Project
from models_app.views.page import page


def home(request: HttpRequest) -> HttpResponse:
    projects = Project.objects.order_by("-id").annotate(
        models=Count("runs", filter=Q(runs__number__isnull=False))
    )
    context = {
        "projects": [project for project in projects if not project.archived],
        "archived": [project for project in projects if project.archived],
    }
    return render(request, "projects/home.html", context)


def create(request: HttpRequest) -> HttpResponse:
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        return redirect(form.save())
    return render(request, "projects/form.html", {"form": form})


def edit(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    form = ProjectForm(request.POST or None, instance=Project.objects.get(pk=project_id))
    if form.is_valid():
        messages.success(request, "Saved. Models already run keep their own valuation date.")
        return redirect(form.save())
    return page(request, project, "", "projects/form", form=form)


@require_POST
def archive(request: HttpRequest, project_id: int) -> HttpResponse:
    Project.objects.filter(pk=project_id).update(archived="restore" not in request.POST)
    return redirect("home")
