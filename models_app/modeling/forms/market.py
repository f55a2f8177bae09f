"""The market model's builder: a row for each column, and the model's settings."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from django import forms
from django.http import QueryDict

from appraisal.approaches import (
    NO_CHARACTERISTICS,
    CandidateColumn,
    TableVariable,
    candidate_columns,
    check_market_specification,
    default_market_specification,
    default_variable,
)
from appraisal.errors import AppraisalError, error_context
from appraisal.formula import columns_in, node_label, parse_syntax, parse_term
from appraisal.specification import MAX_TERMS, Specification, without_decisions
from appraisal.tables import name_key
from models_app.core.forms import errors_to_form, expression_field
from models_app.modeling.forms.specification import SpecificationForm
from models_app.modeling.forms.terms import TypedOptions
from models_app.modeling.services import blank_specification
from models_app.samples.services import ProjectSample

_MAX_PREVIEW_SALES = 5_000
LOCATION_CHOICES = {
    "comparables": "Tables, a map and comparable sales",
    "surface": "Tables only, with a location factor for each parcel",
    "areas": "Tables only, with a location factor for each area",
}
DIRECTION_CHOICES = {"rising": "Never falls", "falling": "Never rises", "free": "Either way"}


@dataclass(frozen=True)
class MarketColumnRow:
    """One column in the builder."""

    term: str
    checked: bool
    caution: str = ""  # why it starts unchecked
    options: TypedOptions = field(default_factory=TypedOptions)

    @classmethod
    def from_term(cls, term: str | dict[str, Any]) -> Self:
        data = term if isinstance(term, dict) else {"term": term}
        return cls(data["term"], True, "", TypedOptions.from_term(data))

    @property
    def column_keys(self) -> list[str]:
        return [name_key(name) for name in columns_in(parse_syntax(self.term))]

    @property
    def title(self) -> str:
        return parse_term(self.term).label

    @property
    def hidden_inputs(self) -> dict[str, str]:
        """The values that have no visible input, and must survive a post."""
        values = vars(self.options) | {"caution": self.caution}
        visible = ("order", "levels", "fixed")
        return {key: text for key, text in values.items() if text and key not in visible}


def _candidates(sample: ProjectSample) -> list[CandidateColumn]:
    edits = sample.definition.edits
    return sample.cached(
        "candidate columns",
        lambda: candidate_columns(sample.unadjusted_sales, sample.dictionary, edits),
    )


def _default_rows(sample: ProjectSample) -> list[MarketColumnRow]:
    ranked = sorted(_candidates(sample), key=lambda column: bool(column.objection))
    return [MarketColumnRow(entry.term, not entry.objection, entry.objection) for entry in ranked]


def _default_settings(sample: ProjectSample) -> dict[str, Any]:
    candidates = _candidates(sample)
    if all(column.objection for column in candidates):
        return blank_specification(sample)
    spec = default_market_specification(sample.unadjusted_sales, sample.definition, candidates)
    return without_decisions(spec.as_dict())


def _posted_rows(data: QueryDict) -> list[MarketColumnRow]:
    rows = []
    for index, term in enumerate(data.getlist("term")[: MAX_TERMS + 1]):
        options = {key: data.get(f"{index}-{key}", "") for key in vars(TypedOptions())}
        caution = data.get(f"{index}-caution", "")
        rows.append(MarketColumnRow(term, f"{index}-use" in data, caution, TypedOptions(**options)))
    return rows


class MarketForm(SpecificationForm):
    """Builds a market model's specification."""

    location = forms.ChoiceField(
        label="Made of",
        choices=LOCATION_CHOICES.items(),
        help_text="Choose tables only if your CAMA system must calculate the value itself.",
    )
    latitude = expression_field("Latitude")
    longitude = expression_field("Longitude")
    equity = forms.BooleanField(
        label="Correct any tendency to overvalue low-value properties", required=False
    )
    project_time = forms.BooleanField(
        label="Use the project's time adjustment, not an index of the model's own", required=False
    )

    def __init__(
        self, sample: ProjectSample, data: Any, rows: list[MarketColumnRow] | None = None
    ) -> None:
        super().__init__(sample, data)
        self.rows = _posted_rows(data) if rows is None else rows

    @classmethod
    def from_specification(
        cls, sample: ProjectSample, spec: dict[str, Any] | None = None, project_time: bool = False
    ) -> Self:
        """Return the form filled in from a specification, or else with the default columns."""
        rows = _default_rows(sample)
        if spec:
            checked = [MarketColumnRow.from_term(term) for term in spec["terms"]]
            used = {key for row in checked for key in row.column_keys}
            unused = [replace(row, checked=False) for row in rows if row.column_keys[0] not in used]
            rows = checked + unused
        defaults = {"location": "comparables", "equity": "true", "project_time": str(project_time)}
        return cls(sample, cls.form_data(spec or _default_settings(sample), **defaults), rows)

    def specification_data(self) -> dict[str, Any]:
        data = super().specification_data() | {"form": "market"}
        del data["project_time"]
        return data

    @property
    def rows_with_variables(self) -> list[tuple[MarketColumnRow, TableVariable | None]]:
        """Each row, with the variable that it gets by default, to show its direction and levels."""
        terms = [row.term for row in self.rows]

        def variables() -> list[TableVariable | None]:
            sales = self.sample.unadjusted_sales
            preview = sales.take(np.arange(0, len(sales), len(sales) // _MAX_PREVIEW_SALES + 1))
            return [default_variable(term, preview.evaluator(), sales.dictionary) for term in terms]

        return list(zip(self.rows, self.sample.cached(terms, variables), strict=True))

    def specification(self) -> Specification | None:
        """Return the specification, or None with errors on the form if it cannot be run."""
        if not self.is_valid():
            return None
        with errors_to_form(self):
            if not any(row.checked for row in self.rows):
                raise AppraisalError(f"No column is checked. {NO_CHARACTERISTICS}")
            terms = []
            for row in self.rows:
                with error_context(node_label(parse_syntax(row.term))):
                    if row.checked:
                        terms.append({"term": row.term} | row.options.data())
            spec = self.with_terms(terms)
            if not (self.cleaned_data["own_decisions"] or self.cleaned_data["project_time"]):
                spec = replace(spec, time=None)
            check_market_specification(self.sample.raw_table, replace(spec, time=None))
            return spec
        return None
