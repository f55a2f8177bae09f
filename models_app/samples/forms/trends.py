"""The form for choosing a time adjustment."""

from typing import Any

from django import forms
from django.http import QueryDict

from appraisal.tables import MAX_CATEGORY_LEVELS, ColumnProfile
from appraisal.trends import (
    ALL_AREAS,
    TIME_METHODS,
    TimeAdjustment,
    parse_time_factors,
    suggest_trend_controls,
)
from models_app.core.forms import errors_to_form, set_choices
from models_app.samples.services import ProjectSample

_FIELDS_BY_METHOD = {
    "regression": ("shape", "by", "columns"),
    "ratio": ("shape", "by", "value"),
    "resales": ("shape", "by"),
    "rate": ("rate",),
    "factors": ("by", "factors"),
}


def _is_control(column: ColumnProfile) -> bool:
    """Return whether a regression can hold the column constant."""
    return column.type == "number" or column.distinct <= MAX_CATEGORY_LEVELS


class TimeAdjustmentForm(forms.Form):
    """Always bound, so that the page can show an index at once. Cleaning sets `time`."""

    method = forms.ChoiceField(choices=TIME_METHODS)
    shape = forms.ChoiceField(
        choices=[
            ("best", "Let the sales choose"),
            ("straight", "One steady rate"),
            ("yearly", "May bend each year"),
            ("quarterly", "May bend each quarter"),
            ("monthly", "May bend each month"),
        ],
        required=False,
    )
    by = forms.ChoiceField(label="For each market area in", required=False)
    value = forms.ChoiceField(
        label="Prior value", required=False, help_text="Set at one date, and not from these sales."
    )
    columns = forms.MultipleChoiceField(
        label="Hold constant", required=False, widget=forms.CheckboxSelectMultiple
    )
    rate = forms.FloatField(label="Percent a month", required=False)
    factors = forms.CharField(
        required=False,
        widget=forms.Textarea(
            {"class": "code", "rows": 6, "placeholder": "2024-01, 1.052\n2024-02, 1.047"}
        ),
        help_text="One line a month: the month, its factor, and optionally the market area.",
    )

    def __init__(self, sample: ProjectSample, data: Any = None) -> None:
        varying = [c.name for c in sample.characteristics if c.distinct > 1 and _is_control(c)]
        self.controls = suggest_trend_controls(sample.dictionary, varying)
        super().__init__(data or self._default_data(sample))
        self.time: TimeAdjustment | None = None
        dates = (sample.roles.year, sample.roles.month)
        usable = [c for c in sample.characteristics if c.type != "date" and c.name not in dates]
        usable.sort(key=lambda column: column.name not in self.controls)
        areas = [c.name for c in usable if 1 < c.distinct <= MAX_CATEGORY_LEVELS]
        numbers = [c.name for c in usable if c.type == "number"]
        controls = [c.name for c in usable if _is_control(c)]

        def choices(names: list[str]) -> list[tuple[str, str]]:
            return [(name, sample.dictionary.label(name)) for name in names]

        set_choices(self, "by", [("", "None: one trend"), *choices(areas)])
        set_choices(self, "value", [("", "Choose…"), *choices(numbers)])
        set_choices(self, "columns", choices(controls))

    def _default_data(self, sample: ProjectSample) -> QueryDict:
        """Return the adjustment in force, or else a regression on the suggested controls."""
        time = sample.definition.time or TimeAdjustment(method="regression", columns=self.controls)
        data = QueryDict(mutable=True)
        data.update({key: getattr(time, key) for key in ("method", "shape", "by", "rate")})
        data["value"] = time.value or sample.roles.prior_value
        data.setlist("columns", list(time.columns or self.controls))
        data["factors"] = "\n".join(
            f"{month}, {factor}" if area == ALL_AREAS else f"{month}, {factor}, {area}"
            for area, months in time.factors.items()
            for month, factor in months.items()
        )
        return data

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        keys = ("method", *_FIELDS_BY_METHOD[data["method"]])
        settings = {key: data[key] for key in keys if data[key] not in ("", None)}
        with errors_to_form(self):
            settings["columns"] = tuple(settings.get("columns", ()))
            settings["factors"] = parse_time_factors(settings.get("factors", ""))
            self.time = TimeAdjustment(**settings)
