"""The market model's columns and settings."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from django import forms
from django.http import QueryDict

from appraisal.approaches.characteristics import offers
from appraisal.approaches.forms import form_named
from appraisal.approaches.market.characteristics import plain_variable
from appraisal.approaches.market.variables import Variable
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.syntax import columns_in, label, parse, reference
from appraisal.formula.terms import parse_term
from appraisal.specification import (
    MAX_TERMS,
    Specification,
)
from appraisal.tables.names import name_key
from models_app.core.forms import expression_field, refusals
from models_app.modeling.forms.specification import SpecificationForm, first_specification
from models_app.modeling.forms.terms import TypedOptions
from models_app.samples.services import OpenSample

_SALES_TO_LOOK_AT = 5_000
LOCATIONS = {
    "comparables": "Tables, a map and comparable sales",
    "surface": "Tables only, with a location factor for each parcel",
    "areas": "Tables only, with a location factor for each area",
}
DIRECTIONS = {
    "": "As usual",
    "rising": "Never falls",
    "falling": "Never rises",
    "free": "Either way",
}


@dataclass(frozen=True)
class ColumnRow:
    term: str
    ticked: bool
    against: str = ""
    options: TypedOptions = field(default_factory=TypedOptions)

    @property
    def title(self) -> str:
        return parse_term(self.term).label

    @property
    def unseen(self) -> dict[str, str]:
        """What the row has no field for, to be handed on."""
        given = vars(self.options) | {"against": self.against}
        return {
            key: text
            for key, text in given.items()
            if text and key not in ("order", "levels", "fixed")
        }


def usual_rows(sample: OpenSample) -> list[ColumnRow]:
    found = sample.cached(
        ("offers", sample.roles),
        lambda: offers(sample.unadjusted, sample.roles, sample.definition.edits),
    )
    found.sort(key=lambda offer: bool(offer.against))
    return [ColumnRow(offer.term, not offer.against, offer.against) for offer in found]


def usual_settings(sample: OpenSample) -> dict[str, Any]:
    places = {key: getattr(sample.roles, key) for key in ("latitude", "longitude", "neighborhood")}
    given = {key: reference(name) for key, name in places.items() if name}
    return first_specification(sample) | given | {"form": "market"}


class MarketForm(SpecificationForm):
    location = forms.ChoiceField(
        label="Made of",
        choices=LOCATIONS.items(),
        help_text="Tables only is for a CAMA system that must work out the value itself.",
    )
    latitude = expression_field("Latitude")
    longitude = expression_field("Longitude")
    equity = forms.BooleanField(
        label="Correct any tendency to overvalue cheap properties", required=False
    )
    project_time = forms.BooleanField(
        label="Use the project's time adjustment, not an index of the model's own", required=False
    )

    def __init__(self, sample: OpenSample, data: Any, rows: list[ColumnRow] | None = None) -> None:
        super().__init__(sample, data)
        self.rows = self._posted(data) if rows is None else rows

    def _posted(self, data: QueryDict) -> list[ColumnRow]:
        typed = vars(TypedOptions())
        return [
            ColumnRow(
                term,
                f"{at}-use" in data,
                data.get(f"{at}-against", ""),
                TypedOptions(**{key: data.get(f"{at}-{key}", "") for key in typed}),
            )
            for at, term in enumerate(data.getlist("term")[: MAX_TERMS + 1])
        ]

    @classmethod
    def showing(
        cls, sample: OpenSample, spec: dict[str, Any] | None = None, timed: bool = False
    ) -> "MarketForm":
        """With the usual columns ticked, or else a specification's."""
        rows, given = usual_rows(sample), spec or usual_settings(sample)
        if spec:
            terms = [term if isinstance(term, dict) else {"term": term} for term in spec["terms"]]
            used = {name_key(name) for term in terms for name in columns_in(parse(term["term"]))}
            rows = [ColumnRow(term["term"], True, "", TypedOptions.of(term)) for term in terms] + [
                replace(row, ticked=False)
                for row in rows
                if name_key(columns_in(parse(row.term))[0]) not in used
            ]
        data = cls.as_typed(given, location="comparables", equity="true", project_time=str(timed))
        return cls(sample, data, rows)

    def given(self) -> dict[str, Any]:
        data = super().given() | {"form": "market"}
        del data["project_time"]
        return data

    @property
    def shown_rows(self) -> list[tuple[ColumnRow, Variable | None]]:
        """Each with its table as it would be with no options, where it can have one."""

        def variables() -> list[Variable | None]:
            sales = self.sample.unadjusted
            some = sales.take(np.arange(0, len(sales), len(sales) // _SALES_TO_LOOK_AT + 1))
            return [plain_variable(term, some.scope()) for term in terms]

        terms = [row.term for row in self.rows]
        return list(zip(self.rows, self.sample.cached(terms, variables), strict=True))

    def specification(self) -> Specification | None:
        """None, with the errors on the form, if it cannot be run."""
        if not self.is_valid():
            return None
        with refusals(self):
            if not any(row.ticked for row in self.rows):
                raise AppraisalError(
                    "No column is ticked. If the sales file has no characteristics, such as living "
                    "area, go to Data and use Join two files to add them from the parcels."
                )
            terms = []
            for row in self.rows:
                with error_context(label(parse(row.term))):
                    terms += [{"term": row.term} | row.options.data()] if row.ticked else []
            spec = self.with_terms(terms)
            if not (self.cleaned_data["own_decisions"] or self.cleaned_data["project_time"]):
                spec = replace(spec, time=None)
            form_named(spec.form).check(self.sample.table, replace(spec, time=None))
            return spec
        return None
