"""The form at the top of a dataset's page: the column in each role, and the valid codes."""

from typing import Any

from django import forms

from appraisal.dictionary import DataDictionary, Meaning
from appraisal.tables import BLANK_GROUP, Table
from models_app.core.forms import FastSelect, code_choices, name_choices
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.services.dictionary import SALE_ROLES, code_columns
from models_app.datasets.services.validity import default_valid_codes

ID_FIELDS = {"id": "Parcel id", "id_2": "Second part of the id", "id_3": "Third part of the id"}
# A post that leaves out one of these means that it has no column, as it did before dictionaries.
_FIRST_RELEASED = {
    "price": (Meaning.SALE_PRICE, "Sale price"),
    "date": (Meaning.SALE_DATE, "Sale date"),
    "year": (Meaning.SALE_YEAR, "or sale year"),
    "month": (Meaning.SALE_MONTH, "and sale month"),
    "validity": (Meaning.VALIDITY, "Validity code"),
    "neighborhood": (Meaning.NEIGHBORHOOD, "Neighborhood"),
    "latitude": (Meaning.LATITUDE, "Latitude, or y"),
    "longitude": (Meaning.LONGITUDE, "Longitude, or x"),
    "prior_value": (Meaning.PRIOR_VALUE, "Prior value"),
}
# A post that leaves out one of these keeps its column.
_OPTIONAL = {
    "address": (Meaning.ADDRESS, "Address"),
    "property_class": (Meaning.PROPERTY_CLASS, "Property class"),
    "living_area": (Meaning.LIVING_AREA, "Living area"),
    "lot_size": (Meaning.LOT_SIZE, "Lot size"),
    "year_built": (Meaning.YEAR_BUILT, "Year built"),
    "grade": (Meaning.GRADE, "Grade"),
    "condition": (Meaning.CONDITION, "Condition"),
    "prior_land": (Meaning.PRIOR_LAND, "Prior land value"),
    "prior_improvements": (Meaning.PRIOR_IMPROVEMENTS, "Prior improvement value"),
}
ROLE_FIELDS = {name: role for name, (role, _) in (_FIRST_RELEASED | _OPTIONAL).items()}
_GROUPS = {
    "Parcel": "id id_2 id_3",
    "Sale": "price date year month validity",
    "Location and class": "address property_class neighborhood latitude longitude",
    "Building and lot": "living_area lot_size year_built grade condition",
    "Prior values": "prior_value prior_land prior_improvements",
}


def key_columns(dictionary: DataDictionary) -> dict[str, str]:
    """Return the column that a dictionary gives each of the form's selects, or ""."""
    ids = dict(zip(ID_FIELDS, (*dictionary.roles.id, "", "", ""), strict=False))
    return ids | {name: dictionary.find(role) or "" for name, role in ROLE_FIELDS.items()}


def posted_key_columns(data: Any, start: DataDictionary) -> dict[str, str]:
    """Return the column that a post gives each select, or ""."""
    chosen = {name: data.get(name, "") for name in (*ID_FIELDS, *_FIRST_RELEASED)}
    for name, (role, _) in _OPTIONAL.items():
        current = start.find(role) or ""
        is_taken = any(data.get(other) == current for other in ROLE_FIELDS)
        chosen[name] = data.get(name, "" if is_taken else current)
    return chosen


class KeyColumnsForm(forms.Form):
    """A select for each part of the id and each role. A parcels file has no roles of a sale."""

    def __init__(
        self, dataset: Dataset, table: Table, start: DataDictionary, data: Any = None
    ) -> None:
        super().__init__(data, initial=key_columns(start))
        self.dataset = dataset
        self.table = table
        is_sales = dataset.kind == Dataset.Kind.SALES
        labels = ID_FIELDS | {
            name: label
            for name, (role, label) in (_FIRST_RELEASED | _OPTIONAL).items()
            if is_sales or role not in SALE_ROLES
        }
        for name, label in labels.items():
            names = code_columns(dataset) if name == "validity" else table.names
            self.fields[name] = forms.ChoiceField(
                label=label,
                choices=name_choices(names, "Choose…" if name == "price" else "None"),
                required=name == "price",
                error_messages={"required": "Choose the column that holds the price."},
                widget=FastSelect,
            )
        if is_sales:
            self._add_valid_codes()

    def _add_valid_codes(self) -> None:
        column = self["validity"].value()
        is_offered = column in code_columns(self.dataset)
        self.fields["valid_codes"] = forms.MultipleChoiceField(
            label="Codes of valid sales",
            choices=code_choices(self.table.column(column).levels()) if is_offered else [],
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )
        self.initial["valid_codes"] = default_code_choices(
            self.dataset, self.table, self.initial["validity"]
        )

    @property
    def groups(self) -> dict[str, list[forms.BoundField]]:
        """The selects, under their headings."""
        groups = {
            heading: [self[name] for name in names.split() if name in self.fields]
            for heading, names in _GROUPS.items()
        }
        return {heading: fields for heading, fields in groups.items() if fields}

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
        role_of: dict[str, Meaning] = {}
        for name, role in ROLE_FIELDS.items():
            column = data.get(name)
            if column and role_of.setdefault(column, role) is not role:
                message = (
                    f"{column} cannot be both the {role_of[column]} and the {role}. "
                    "Choose another column, or None, for one of them."
                )
                self.add_error(None, forms.ValidationError(message, "two_roles"))


def default_code_choices(dataset: Dataset, table: Table, column: str) -> list[str]:
    """Return the check boxes to check when a column is chosen as the validity code."""
    if column not in code_columns(dataset):
        return []
    codes = default_valid_codes(dataset, table, column)
    return [code or BLANK_GROUP for code in codes]
