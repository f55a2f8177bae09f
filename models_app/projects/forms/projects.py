"""The form for a project's settings."""

from typing import ClassVar

from django import forms

from models_app.core.forms import DateInput
from models_app.core.models.project import Project


class ProjectForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Project
        fields = ("name", "jurisdiction", "property_class", "valuation_date")
        widgets: ClassVar = {
            "name": forms.TextInput({"autofocus": True, "placeholder": "2027 residential"}),
            "valuation_date": DateInput,
        }
        help_texts: ClassVar = {
            "valuation_date": "The date as of which new models value parcels. "
            "Leave it blank for the date of the latest sale."
        }
