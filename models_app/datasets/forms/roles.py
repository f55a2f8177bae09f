"""Confirming what a dataset's columns stand for."""

from dataclasses import asdict, replace
from typing import Any

from django import forms

from appraisal.sales.roles import (
    MAX_VALIDITY_CODES,
    NOT_VALID,
    Roles,
    check_roles,
    suggest_roles,
    suggest_valid_codes,
)
from appraisal.sales.screens import Codes
from appraisal.serialization import from_data
from appraisal.tables.groups import BLANK_GROUP
from appraisal.tables.table import Table
from models_app.core.forms import QuickSelect, choices, code_choices, offer, refusals, valid_codes
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision, in_force

_ID_PARTS = ("id", "id_2", "id_3")


def _column(label: str) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, widget=QuickSelect)


def _first_roles(dataset: Dataset, table: Table) -> Roles:
    """Those confirmed for it; else those of what it came from, if they fit; else a guess."""
    if dataset.roles_data:
        return dataset.roles
    roles = suggest_roles(dataset.profile)
    for earlier in filter(None, [*reversed(dataset.sources), dataset.previous]):
        for role, name in asdict(earlier.roles).items():
            found = tuple(map(table.find, name)) if role == "id" else table.find(name)
            if name and found and (role != "id" or all(found)):
                roles = replace(roles, **{role: found})  # type: ignore[arg-type]
    return replace(roles, year="", month="") if roles.date else roles


class RolesForm(forms.Form):
    """For a parcels file. A sales file has these roles and more."""

    id = forms.ChoiceField(
        label="Parcel id",
        error_messages={"required": "Choose the column that names the parcel."},
        widget=QuickSelect,
    )
    id_2 = _column("Second part of the id")
    id_3 = _column("Third part of the id")
    neighborhood = _column("Neighborhood")
    latitude = _column("Latitude, or y")
    longitude = _column("Longitude, or x")
    prior_value = _column("Prior value")

    def __init__(self, dataset: Dataset, table: Table, data: Any = None) -> None:
        self.dataset, self.table = dataset, table
        roles = _first_roles(dataset, table)
        ids = dict(zip(_ID_PARTS, (*roles.id, "", "", ""), strict=False))
        super().__init__(data, initial=asdict(roles) | ids)
        for field in self.fields.values():
            if type(field) is forms.ChoiceField:
                field.choices = choices(table.names, "Choose…" if field.required else "None")

    def roles(self) -> Roles:
        data = {name: value for name, value in self.cleaned_data.items() if name != "valid_codes"}
        ids = dict.fromkeys(filter(None, [data.pop(part) for part in _ID_PARTS]))
        return from_data(Roles, data | {"id": list(ids)})


class SalesRolesForm(RolesForm):
    # A ratio study needs none, and sales are then known by their rows.
    id = _column("Parcel id")
    price = forms.ChoiceField(
        label="Sale price",
        error_messages={"required": "Choose the column that holds the price."},
        widget=QuickSelect,
    )
    date = _column("Sale date")
    year = _column("or sale year")
    month = _column("and sale month")
    validity = _column("Validity code")
    valid_codes = forms.MultipleChoiceField(
        label="Codes of valid sales", required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, dataset: Dataset, table: Table, data: Any = None) -> None:
        super().__init__(dataset, table, data)
        self.coded = [c.name for c in dataset.profile.columns if c.distinct <= MAX_VALIDITY_CODES]
        offer(self, "validity", choices(self.coded, "None"))
        self.offer_codes(self["validity"].value())

    def validity_rules(self) -> list[Decision]:
        """The rules that this form made earlier, which it now replaces."""
        rules = in_force(self.dataset.project).filter(kind="screens")
        return [rule for rule in rules if rule.step.reason == NOT_VALID]

    def offer_codes(self, column: str) -> None:
        levels = self.table.column(column).levels() if column in self.coded else None
        offer(self, "valid_codes", code_choices(levels) if levels else [])
        ticked = [
            rule.step.valid
            for rule in self.validity_rules()
            if getattr(rule.step, "column", "") == column
        ]
        codes = ticked[0] if ticked else suggest_valid_codes(levels.labels if levels else ())
        self.initial["valid_codes"] = [code or BLANK_GROUP for code in codes]

    def validity_rule(self) -> Codes | None:
        column, codes = self.cleaned_data["validity"], valid_codes(self.cleaned_data["valid_codes"])
        return Codes(column=column, valid=codes, reason=NOT_VALID) if column else None

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("validity") and not data.get("valid_codes"):
            self.add_error("valid_codes", "Tick the codes that mean a valid, arm's-length sale.")
        if data.get("date") and data.get("year"):
            self.add_error("year", "Choose a sale date or a sale year, not both.")
        elif data.get("month") and not data.get("year"):
            self.add_error("year", "A sale month needs a sale year.")
        if not self.errors:
            with refusals(self):
                check_roles(self.table, self.roles())


def roles_form(dataset: Dataset, table: Table, data: Any = None) -> RolesForm:
    kind = SalesRolesForm if dataset.kind == Dataset.Kind.SALES else RolesForm
    return kind(dataset, table, data)
