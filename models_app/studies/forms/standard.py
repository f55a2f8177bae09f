"""The ranges that a project's ratio studies are judged against."""

from typing import Any

from django import forms

from appraisal.ratios.ranges import CLASSES, RANGE_NAMES, Standard, range_in_words
from models_app.core.forms import choices, refusals

_ENDS = ("low", "high")


class StandardForm(forms.Form):
    property_class = forms.ChoiceField(choices=list(CLASSES.items()))
    edition = forms.ChoiceField(
        label="Edition of the IAAO standard", choices=choices(["2026", "2013"])
    )
    level = forms.FloatField(
        label="Legal assessment level, percent",
        help_text="Of market value. It applies to uploaded values; a model's are at 100.",
    )
    confidence = forms.FloatField(label="Confidence of the intervals, percent")
    fewest = forms.IntegerField(label="Fewest sales for a verdict", min_value=5, max_value=1_000)

    def __init__(self, standard: Standard, data: Any = None) -> None:
        self.standard = standard
        percents = {key: f"{100 * getattr(standard, key):.10g}" for key in ("level", "confidence")}
        super().__init__(data, initial=vars(standard) | percents)
        for key, name in RANGE_NAMES.items():
            for end, own in zip(_ENDS, standard.own.get(key, (None, None)), strict=True):
                widget = forms.NumberInput({"aria-label": f"{name}, {end}"})
                shown = None if own is None else f"{own:.10g}"
                self.fields[f"{key}_{end}"] = forms.FloatField(
                    label=f"{name}, {end}", required=False, initial=shown, widget=widget
                )

    def settings(self) -> list[forms.BoundField]:
        return [self[name] for name in self.base_fields]

    def besides_the_class(self) -> list[tuple[str, object]]:
        """What a form that changes only the class must send back as it is."""
        given = {field.name: field.value() for field in self if field.name != "property_class"}
        return [(name, str(value)) for name, value in given.items() if value is not None]

    def statistics(self) -> str:
        return " ".join(RANGE_NAMES).replace("level", "median")

    def ranges(self) -> list[tuple[str, str, list[forms.BoundField]]]:
        return [
            (
                name,
                range_in_words(self.standard.published.get(key)),
                [self[f"{key}_{e}"] for e in _ENDS],
            )
            for key, name in RANGE_NAMES.items()
        ]

    def clean(self) -> None:
        data, own = self.cleaned_data, {}
        for key in RANGE_NAMES:
            low, high = (data.get(f"{key}_{end}") for end in _ENDS)
            if low is not None and high is not None:
                own[key] = low, high
            elif low is not None or high is not None:
                self.add_error(f"{key}_low", "Give both ends, or neither.")
        if not self.errors:
            with refusals(self):
                self.standard = Standard(
                    property_class=data["property_class"],
                    edition=data["edition"],
                    level=data["level"] / 100,
                    confidence=data["confidence"] / 100,
                    fewest=data["fewest"],
                    own=own,
                )
