"""The page for a class's ratio ranges and legal assessment level."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from appraisal.serialization import to_data
from models_app.core.changes import form_changes
from models_app.core.forms import errors_to_form
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.property_class import PropertyClass
from models_app.core.pages import class_view, render_class_page
from models_app.studies.forms.standard import RatioStandardForm


@class_view
def edit(request: HttpRequest, property_class: PropertyClass) -> HttpResponse:
    form = RatioStandardForm(property_class.standard, request.POST or None)
    study_url = property_class.url("ratios", query=request.GET)
    if form.is_valid():
        with errors_to_form(form):
            _save(property_class, form)
            messages.success(request, f"Saved: {form.standard.describe()}.")
            return redirect(study_url)
    return render_class_page(
        request, property_class, "ratios", "ratios/standard", form=form, study_url=study_url
    )


@transaction.atomic
def _save(property_class: PropertyClass, form: RatioStandardForm) -> None:
    scope = "" if property_class.is_only_class else f" for {property_class}"
    description, subject = f"Set the ratio ranges{scope}", ("ranges", property_class.pk)
    changes = form_changes(form)
    record_event(property_class.project, AuditKind.PROJECT, description, changes, subject)
    property_class.standard_data = to_data(form.standard)
    property_class.save(update_fields=["standard_data"])
