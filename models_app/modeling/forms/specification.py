"""What the builders of every model form have in common."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import QueryDict

from appraisal.specification import (
    DECISION_KEYS,
    Specification,
    sample_decisions,
    specification_from_dict,
)
from models_app.core.forms import DateInput, expression_field
from models_app.samples.services import ProjectSample


class SpecificationForm(forms.Form):
    """The fields of a specification that every model form has."""

    name = forms.CharField(
        max_length=200,
        required=False,
        widget=forms.TextInput({"placeholder": "What this model tries, in a few words"}),
    )
    keep = expression_field(
        "Of the sample, use only sales where",
        "For this model alone, as in class = 'Condo'. Blank uses them all.",
    )
    valuation_date = forms.DateField(
        required=False, widget=DateInput, help_text="Blank: the latest sale's date."
    )
    holdout = forms.FloatField(
        label="Also test on the latest share", required=False, help_text="For example: 0.1"
    )
    own_decisions = forms.BooleanField(
        label="Use the specification's own column definitions, edits, rules and time adjustment",
        required=False,
    )
    # The specification's keys that have no field here, which pass through unchanged.
    others = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, sample: ProjectSample, data: Any) -> None:
        super().__init__(data)
        self.sample = sample

    @classmethod
    def form_data(cls, spec: dict[str, Any], **defaults: str) -> QueryDict:
        """Return a specification as the data that a browser would post."""
        with_fields = (*cls.base_fields, "terms")
        others = {key: value for key, value in spec.items() if key not in with_fields}
        data = QueryDict(mutable=True)
        typed = {key: str(value) for key, value in spec.items() if value is not None}
        data.update(defaults | typed)
        data["others"] = cls.base_fields["others"].prepare_value(others)
        data["own_decisions"] = str(any(key in others for key in DECISION_KEYS))
        return data

    @property
    def _others(self) -> dict[str, Any]:
        self.is_valid()
        others = self.cleaned_data.get("others")
        return others if isinstance(others, dict) else {}

    @property
    def came_with_decisions(self) -> bool:
        """Whether an uploaded specification had its own edits, rules or time adjustment."""
        return any(key in self._others for key in DECISION_KEYS)

    def specification_data(self) -> dict[str, Any]:
        """Return the fields that are filled in, as keys of a specification."""
        return {
            key: value
            for key, value in self.cleaned_data.items()
            if value not in ("", None) and key not in ("own_decisions", "others")
        }

    def with_terms(self, terms: list[Any]) -> Specification:
        """Return the specification that the form's fields and these terms make."""
        spec = specification_from_dict(self._others | self.specification_data() | {"terms": terms})
        if self.cleaned_data["own_decisions"]:
            return replace(spec, columns=self.sample.dictionary.updated(spec.columns).columns)
        return replace(spec, **sample_decisions(self.sample.definition))
