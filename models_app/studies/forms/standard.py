"""The form for the ranges that a project's ratio studies are tested against."""

from typing import Any

from django import forms

from appraisal.ratios import PROPERTY_CLASSES, RANGE_NAMES, RatioStandard, describe_range
from models_app.core.forms import errors_to_form, name_choices


class RatioStandardForm(forms.Form):
    """Edits a standard. Once the form is valid, `standard` is the new one."""

    property_class = forms.ChoiceField(choices=list(PROPERTY_CLASSES.items()))
    edition = forms.ChoiceField(
        label="Edition of the IAAO standard", choices=name_choices(["2026", "2013"])
    )
    level = forms.FloatField(
        label="Legal assessment level, percent",
        help_text="It applies to uploaded values. A model's are at 100% of market value.",
    )
    confidence = forms.FloatField(label="Confidence of the intervals, percent")
    fewest = forms.IntegerField(label="Fewest sales for a verdict", min_value=5, max_value=1_000)
    glossary_keys = " ".join("median" if key == "level" else key for key in RANGE_NAMES)

    def __init__(self, standard: RatioStandard, data: Any = None) -> None:
        self.standard = standard
        initial = {
            "property_class": standard.property_class,
            "edition": standard.edition,
            "level": f"{100 * standard.level:.10g}",
            "confidence": f"{100 * standard.confidence:.10g}",
            "fewest": standard.min_sales,
        }
        super().__init__(data, initial=initial)
        for key, name in RANGE_NAMES.items():
            bounds = standard.custom_ranges.get(key, (None, None))
            for end, bound in zip(("low", "high"), bounds, strict=True):
                self.fields[f"{key}_{end}"] = forms.FloatField(
                    label=f"{name}, {end}",
                    required=False,
                    initial=None if bound is None else f"{bound:.10g}",
                    widget=forms.NumberInput({"aria-label": f"{name}, {end}"}),
                )

    def setting_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.base_fields]

    def hidden_values(self) -> dict[str, str]:
        """Return what a form that changes only the property class must send back unchanged."""
        fields = [field for field in self if field.name != "property_class"]
        return {field.name: str(field.value()) for field in fields if field.value() is not None}

    def range_rows(self) -> list[tuple[str, str, list[forms.BoundField]]]:
        """Return each range's name, its published bounds, and the fields for custom ones."""
        published = self.standard.published_ranges
        return [
            (name, describe_range(published.get(key)), [self[f"{key}_low"], self[f"{key}_high"]])
            for key, name in RANGE_NAMES.items()
        ]

    def clean(self) -> None:
        data = self.cleaned_data
        custom_ranges = {}
        for key in RANGE_NAMES:
            low, high = data.get(f"{key}_low"), data.get(f"{key}_high")
            if low is not None and high is not None:
                custom_ranges[key] = low, high
            elif low is not None or high is not None:
                self.add_error(f"{key}_low", "Give both ends, or neither.")
        if not self.errors:
            with errors_to_form(self):
                self.standard = RatioStandard(
                    property_class=data["property_class"],
                    edition=data["edition"],
                    level=data["level"] / 100,
                    confidence=data["confidence"] / 100,
                    min_sales=data["fewest"],
                    custom_ranges=custom_ranges,
                )
