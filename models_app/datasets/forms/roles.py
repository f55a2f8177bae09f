"""Forms to confirm the roles of a dataset's columns. Their fields are named as in Roles."""

from dataclasses import asdict
from typing import Any

from django import forms

from appraisal.sales import MAX_VALIDITY_CODES, Roles, check_roles, suggest_valid_codes
from appraisal.tables import BLANK_GROUP, Table
from models_app.core.forms import (
    FastSelect,
    code_choices,
    errors_to_form,
    name_choices,
    set_choices,
)
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.services.roles import initial_roles, validity_decisions

_ID_FIELDS = ("id", "id_2", "id_3")


def _column_field(label: str, required_message: str = "") -> forms.ChoiceField:
    """Return a choice of column, which is required if there is a message for leaving it empty."""
    errors = {"required": required_message}
    return forms.ChoiceField(
        label=label, required=bool(required_message), error_messages=errors, widget=FastSelect
    )


class RolesForm(forms.Form):
    """The roles in a parcels file."""

    id = _column_field("Parcel id", "Choose the column that names the parcel.")
    id_2 = _column_field("Second part of the id")
    id_3 = _column_field("Third part of the id")
    neighborhood = _column_field("Neighborhood")
    latitude = _column_field("Latitude, or y")
    longitude = _column_field("Longitude, or x")
    prior_value = _column_field("Prior value")

    def __init__(self, dataset: Dataset, table: Table, data: Any = None) -> None:
        self.dataset = dataset
        self.table = table
        roles = initial_roles(dataset, table)
        ids = dict(zip(_ID_FIELDS, (*roles.id, "", "", ""), strict=False))
        super().__init__(data, initial=asdict(roles) | ids)
        for field in self.fields.values():
            if type(field) is forms.ChoiceField:
                field.choices = name_choices(table.names, "Choose…" if field.required else "None")

    def roles(self) -> Roles:
        data = {name: value for name, value in self.cleaned_data.items() if name != "valid_codes"}
        ids = dict.fromkeys(filter(None, [data.pop(name) for name in _ID_FIELDS]))
        return Roles(id=tuple(ids), **data)


class SalesRolesForm(RolesForm):
    """The roles in a sales file, and the codes that mark a qualified sale."""

    id = _column_field("Parcel id")  # a ratio study needs none; sales are then known by their rows
    price = _column_field("Sale price", "Choose the column that holds the price.")
    date = _column_field("Sale date")
    year = _column_field("or sale year")
    month = _column_field("and sale month")
    validity = _column_field("Validity code")
    valid_codes = forms.MultipleChoiceField(
        label="Codes of valid sales", required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, dataset: Dataset, table: Table, data: Any = None) -> None:
        super().__init__(dataset, table, data)
        self.code_columns = [
            column.name
            for column in dataset.profile.columns
            if column.distinct <= MAX_VALIDITY_CODES
        ]
        set_choices(self, "validity", name_choices(self.code_columns, "None"))
        self.offer_codes(self["validity"].value())

    def offer_codes(self, column: str) -> None:
        """List the column's codes, checking those of the current rule, or else the likely ones."""
        levels = self.table.column(column).levels() if column in self.code_columns else None
        set_choices(self, "valid_codes", code_choices(levels) if levels else [])
        rules = [decision.step for decision in validity_decisions(self.dataset.project)]
        suggested = suggest_valid_codes(levels.labels if levels else ())
        codes = next((rule.valid for rule in rules if rule.column == column), suggested)
        self.initial["valid_codes"] = [code or BLANK_GROUP for code in codes]

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("validity") and not data.get("valid_codes"):
            message = "Check the codes that mean a valid, arm's-length sale."
            self.add_error("valid_codes", forms.ValidationError(message, "required"))
        if data.get("date") and data.get("year"):
            message = "Choose a sale date or a sale year, not both."
            self.add_error("year", forms.ValidationError(message, "date_and_year"))
        elif data.get("month") and not data.get("year"):
            message = "A sale month needs a sale year."
            self.add_error("year", forms.ValidationError(message, "required"))
        if not self.errors:
            with errors_to_form(self):
                check_roles(self.table, self.roles())
