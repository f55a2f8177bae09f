"""Choosing the time adjustment."""

from typing import Any

from django import forms
from django.http import QueryDict

from appraisal.tables.levels import MOST_LEVELS
from appraisal.trends.adjustment import EVERYWHERE, METHODS, TimeAdjustment, parse_factors
from appraisal.trends.suggestion import usual_controls
from models_app.core.forms import choices, offer, refusals
from models_app.samples.services import OpenSample

_FIELDS = {
    "regression": ("shape", "by", "columns"),
    "ratio": ("shape", "by", "value"),
    "resales": ("shape", "by"),
    "rate": ("rate",),
    "factors": ("by", "factors"),
}


class TimeForm(forms.Form):
    method = forms.ChoiceField(choices=list(METHODS.items()))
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
        help_text="A line for each month: the month, its prices' multiplier, and perhaps the area.",
    )

    def __init__(self, sample: OpenSample, data: Any = None) -> None:
        self.controls = usual_controls(sample.characteristics, sample.roles.neighborhood)
        super().__init__(data or self._first(sample))
        dated = (sample.roles.year, sample.roles.month)
        usable = [c for c in sample.characteristics if c.type != "date" and c.name not in dated]
        usable.sort(key=lambda column: column.name not in self.controls)
        offer(
            self,
            "by",
            choices([c.name for c in usable if 1 < c.distinct <= MOST_LEVELS], "None: one trend"),
        )
        offer(self, "value", choices([c.name for c in usable if c.type == "number"], "Choose…"))
        offer(
            self,
            "columns",
            choices([c.name for c in usable if c.type == "number" or c.distinct <= MOST_LEVELS]),
        )
        self.time: TimeAdjustment | None = None

    def _first(self, sample: OpenSample) -> QueryDict:
        """The adjustment in force, or else a first try."""
        time = sample.definition.time or TimeAdjustment(method="regression", columns=self.controls)
        data = QueryDict(mutable=True)
        data.update({key: getattr(time, key) for key in ("method", "shape", "by", "rate")})
        data["value"] = time.value or sample.roles.prior_value
        data.setlist("columns", list(time.columns or self.controls))
        data["factors"] = "\n".join(
            f"{month}, {factor}" + (f", {area}" if area != EVERYWHERE else "")
            for area, months in time.factors.items()
            for month, factor in months.items()
        )
        return data

    @property
    def relevant(self) -> tuple[str, ...]:
        return ("method", *_FIELDS.get(self["method"].value(), ()))

    def clean(self) -> None:
        given = {key: self.cleaned_data.get(key) for key in self.relevant}
        given = {key: value for key, value in given.items() if value not in ("", None)}
        if not self.errors:
            with refusals(self):
                given["columns"] = tuple(given.get("columns") or ())
                given["factors"] = parse_factors(given.get("factors") or "")
                self.time = TimeAdjustment(**given)  # type: ignore[arg-type]
