"""The page for a project's ratio ranges and legal assessment level."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from appraisal.serialization import to_data
from models_app.core.changes import form_changes
from models_app.core.forms import errors_to_form
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import Project
from models_app.core.models.property_class import first_class
from models_app.core.pages import render_project_page
from models_app.studies.forms.standard import RatioStandardForm


def edit(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    form = RatioStandardForm(project.standard, request.POST or None)
    study_url = reverse("ratios", args=[project_id], query=request.GET)
    if form.is_valid():
        with errors_to_form(form):
            _save(project, form)
            messages.success(request, f"Saved: {form.standard.describe()}.")
            return redirect(study_url)
    return render_project_page(
        request, project, "ratios", "ratios/standard", form=form, study_url=study_url
    )


@transaction.atomic
def _save(project: Project, form: RatioStandardForm) -> None:
    changes = form_changes(form)
    record_event(project, AuditKind.PROJECT, "Set the ratio ranges", changes, ("ranges",))
    property_class = first_class(project)
    property_class.standard_data = to_data(form.standard)
    property_class.save(update_fields=["standard_data"])
