"""The builder: a specification as a form."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import QueryDict

from appraisal.calibration.forms import FORMS, form_named
from appraisal.errors import AppraisalError
from appraisal.formula.functions import parse_expression
from appraisal.formula.spelling import unmatched_texts
from appraisal.formula.syntax import reference
from appraisal.formula.terms import MAX_LEVELS
from appraisal.sales.sample import screen
from appraisal.sales.selection import Selection, priced
from appraisal.specification import (
    DECISIONS,
    MAX_TERMS,
    Specification,
    decisions_of,
    specification_from,
)
from models_app.forms.base import CODE, DateInput, expression_field, refusals
from models_app.forms.terms import TermRow, posted_row
from models_app.models.sample import OpenSample


class BuilderForm(forms.Form):
    name = forms.CharField(
        max_length=200,
        required=False,
        widget=forms.TextInput({"placeholder": "What this model tries, in a few words"}),
    )
    keep = expression_field(
        "Of those, use only sales where", "For this model alone. Blank uses them all."
    )
    price = expression_field("Price", required=True)
    date = expression_field("Sale date")
    id = forms.CharField(
        label="Parcel id",
        help_text="One part on each line.",
        required=False,
        widget=forms.Textarea(CODE | {"rows": 1}),
    )
    valuation_date = forms.DateField(
        required=False, widget=DateInput, help_text="Blank: the latest sale's date."
    )
    form = forms.ChoiceField(
        required=False, choices=[(name, name.capitalize()) for name in FORMS if name != "market"]
    )
    method = forms.ChoiceField(
        label="Selection",
        required=False,
        choices=[
            ("enter", "Enter every term"),
            *((m, m.capitalize()) for m in ("stepwise", "forward", "backward")),
        ],
    )
    group_by = forms.CharField(
        label="A separate model for each", required=False, widget=forms.Select
    )
    weight = expression_field("Weight", "For example: 1 / living_area")
    holdout = forms.FloatField(
        label="Also test on the latest share", required=False, help_text="For example: 0.1"
    )
    enter_p = forms.FloatField(
        label="p to enter", required=False, widget=forms.NumberInput({"placeholder": "0.05"})
    )
    remove_p = forms.FloatField(
        label="p to remove", required=False, widget=forms.NumberInput({"placeholder": "0.10"})
    )
    errors_ = forms.ChoiceField(
        label="Standard errors",
        required=False,
        choices=[("ordinary", "Ordinary"), ("robust", "Robust to fanning")],
    )
    level = forms.ChoiceField(
        label="From logs to dollars",
        required=False,
        choices=[
            ("median", "Median ratio of 1"),
            ("total", "Total value equals total price"),
            ("mean", "Mean (smearing)"),
        ],
    )
    robust = forms.BooleanField(label="Robust fit: give odd sales less weight", required=False)
    constant = forms.BooleanField(label="Include a constant", required=False)
    own_decisions = forms.BooleanField(
        label="Use the specification's own edits, rules and time adjustment, not the project's",
        required=False,
    )
    # Keys of an uploaded specification that have no field here, to be handed on unchanged.
    others = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, sample: OpenSample, data: Any, rows: list[TermRow] | None = None) -> None:
        super().__init__(data)
        self.sample = sample
        groups = {
            reference(c.name): c.name
            for c in sample.characteristics
            if 1 < c.distinct <= MAX_LEVELS
        }
        chosen = data.get("group_by", "")
        self.fields["group_by"].widget.choices = list(
            (
                {"": "No: one model"}
                | groups
                | ({} if not chosen or chosen in groups else {chosen: chosen})
            ).items()
        )
        keys = data.getlist("term")[: MAX_TERMS + 1] if rows is None else []
        self.rows = rows or [posted_row(data, key) for key in keys]
        self.sales: Selection | None = None
        self.sales_error = ""
        self.cautions: list[str] = []

    @classmethod
    def showing(cls, sample: OpenSample, spec: dict[str, Any]) -> "BuilderForm":
        """A builder filled in from a specification, which may have no terms yet."""
        others = {k: v for k, v in spec.items() if k not in (*cls.base_fields, "terms", "errors")}
        ids = spec.get("id") or []
        data = QueryDict(mutable=True)
        data.update({"constant": "true"} | {k: str(v) for k, v in spec.items() if v is not None})
        data["errors_"] = spec.get("errors", "")
        data["id"] = ids if isinstance(ids, str) else "\n".join(ids)
        data["others"] = cls.base_fields["others"].prepare_value(others)
        data["own_decisions"] = str(any(key in others for key in DECISIONS))
        rows = [TermRow.of(term, sample.edited) for term in spec.get("terms", [])]
        return cls(sample, data, rows)

    @property
    def others_given(self) -> dict[str, Any]:
        others = self.cleaned_data.get("others")
        return others if isinstance(others, dict) else {}

    @property
    def refined(self) -> bool:
        """Whether any of the less usual settings is in use."""
        usual = {"errors_": "ordinary", "level": "median"}
        names = ("weight", "holdout", "enter_p", "remove_p", "robust", *usual)
        return any(
            self.cleaned_data.get(name, True) not in (None, "", False, usual.get(name))
            for name in names
        )

    @property
    def came_with_decisions(self) -> bool:
        return any(key in self.others_given for key in DECISIONS)

    def _with_terms(self, terms: list[Any]) -> Specification:
        data = {key: value for key, value in self.cleaned_data.items() if value not in ("", None)}
        own = data.pop("own_decisions", False)
        data.pop("others", None)
        data["errors"] = data.pop("errors_", "ordinary")
        data["id"] = [line.strip() for line in data.get("id", "").splitlines() if line.strip()]
        spec = specification_from(self.others_given | data | {"terms": terms})
        decisions = decisions_of(self.sample.definition)
        return spec if own else replace(spec, **decisions)

    def choose_sales(self) -> Selection | None:
        """Without the time adjustment, which changes no term."""
        self.is_valid()
        try:
            spec = self._with_terms(["0"])
            self.sales = priced(screen(self.sample.table, spec), spec)
            if spec.keep:
                self.cautions = unmatched_texts(
                    parse_expression(spec.keep), self.sales.transfers.table
                )
        except AppraisalError as error:
            self.sales_error = str(error)
        return self.sales

    def check_rows(self) -> None:
        sales = self.choose_sales()
        for row in self.rows:
            row.check(sales)

    def specification(self, runnable: bool) -> Specification | None:
        """None, with the errors on the form, if it cannot be made or, if asked, cannot be run."""
        if not self.is_valid():
            return None
        with refusals(self):
            spec = self._with_terms([row.data() for row in self.rows])
            if runnable:
                form_named(spec.form).check(self.sample.table, replace(spec, time=None))
            return spec
        return None


def first_specification(sample: OpenSample) -> dict[str, Any]:
    return {
        key: getattr(sample.definition, key) for key in ("id", "price", "date", "valuation_date")
    }
