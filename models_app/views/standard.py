"""A project's ranges and its legal assessment level."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from appraisal.serial import to_data
from models_app.forms.standard import StandardForm
from models_app.models import Project
from models_app.views.page import page


def edit(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    form = StandardForm(project.standard, request.POST or None)
    back = reverse("ratios", args=[project_id], query=request.GET)
    if form.is_valid():
        project.standard_data = to_data(form.standard)
        project.save(update_fields=["standard_data"])
        messages.success(request, f"Saved: {form.standard.describe()}.")
        return redirect(back)
    return page(request, project, "ratios", "ratios/standard", form=form, back=back)
