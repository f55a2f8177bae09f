"""Uploading a file, saying how to read it, and confirming what its columns stand for."""

from dataclasses import asdict
from typing import Any

from django import forms

from appraisal.sales.roles import MAX_VALIDITY_CODES, Roles, suggest_roles, suggest_valid_codes
from appraisal.sales.selection import select_sales
from appraisal.serial import from_data
from appraisal.tables.header import HEAD_ROWS
from appraisal.tables.limits import check_bytes
from appraisal.tables.table import Table
from models_app.forms.base import choices, offer, refusals
from models_app.models import Dataset

_ID_PARTS = ("id", "id_2", "id_3")
_FROM_THE_FILE = "Work it out from the file"


class UploadForm(forms.Form):
    kind = forms.ChoiceField(choices=Dataset.Kind)
    file = forms.FileField(
        error_messages={
            "empty": "The file is empty. Export it again.",
            "required": "Choose a file to upload.",
        }
    )

    def clean_file(self) -> Any:
        file = self.cleaned_data["file"]
        with refusals(self, "file"):
            check_bytes(file.size or 0)
        return file


class ReadOptionsForm(forms.Form):
    header_row = forms.IntegerField(
        min_value=0,
        max_value=HEAD_ROWS,
        required=False,
        help_text="0 if there are no column names.",
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        choices=[("", _FROM_THE_FILE), ("point", "Point: 1,234.5"), ("comma", "Comma: 1.234,5")],
        required=False,
    )
    date_order = forms.ChoiceField(
        choices=[("", _FROM_THE_FILE), ("month-first", "Month first"), ("day-first", "Day first")],
        required=False,
    )
    sheet = forms.CharField(required=False, strip=False, help_text="In a workbook.")

    def options(self) -> dict[str, Any]:
        return {key: value for key, value in self.cleaned_data.items() if value not in ("", None)}


def _column(label: str, help_text: str = "") -> forms.ChoiceField:
    return forms.ChoiceField(label=label, help_text=help_text, required=False)


class RolesForm(forms.Form):
    """For a parcels file. A sales file has these roles and more."""

    id = forms.ChoiceField(
        label="Parcel id", error_messages={"required": "Choose the column that names the parcel."}
    )
    id_2 = _column("Second part of the id")
    id_3 = _column("Third part of the id")
    neighbourhood = _column("Neighbourhood")
    latitude = _column("Latitude")
    longitude = _column("Longitude")
    prior_value = _column("Prior value")

    def __init__(self, dataset: Dataset, table: Table, data: Any = None) -> None:
        self.dataset, self.table = dataset, table
        roles = dataset.roles if dataset.roles_data else suggest_roles(dataset.profile)
        ids = dict(zip(_ID_PARTS, (*roles.id, "", "", ""), strict=False))
        super().__init__(data, initial=asdict(roles) | ids)
        for name, field in self.fields.items():
            if type(field) is forms.ChoiceField:
                field.choices = choices(table.names, "Choose…" if field.required else "None")
                if name == "validity":
                    few = [
                        c.name for c in dataset.profile.columns if c.distinct <= MAX_VALIDITY_CODES
                    ]
                    field.choices = choices(few, "None: use every sale")

    def roles(self) -> Roles:
        data = dict(self.cleaned_data)
        ids = dict.fromkeys(filter(None, [data.pop(part) for part in _ID_PARTS]))
        return from_data(Roles, data | {"id": list(ids)})


class SalesRolesForm(RolesForm):
    price = forms.ChoiceField(
        label="Sale price", error_messages={"required": "Choose the column that holds the price."}
    )
    date = _column("Sale date")
    year = _column("or sale year")
    month = _column("and sale month")
    validity = _column("Validity code")
    valid_codes = forms.MultipleChoiceField(
        label="Codes of valid sales", required=False, widget=forms.CheckboxSelectMultiple
    )
    condition = forms.CharField(
        label="Use only sales where",
        required=False,
        widget=forms.TextInput({"class": "code", "spellcheck": "false"}),
        help_text="Optional. For example: [Sale Price] > 10000",
    )

    def __init__(self, dataset: Dataset, table: Table, data: Any = None) -> None:
        super().__init__(dataset, table, data)
        self.offer_codes(self["validity"].value())

    def offer_codes(self, column: str) -> None:
        listed = any(column == name for name, _ in self["validity"].field.widget.choices)
        counts = self.table.column(column).levels().counts() if column and listed else {}
        offer(self, "valid_codes", [(code, f"{code} ({n:,})") for code, n in counts.items()])
        if column != self.dataset.roles.validity:
            self.initial["valid_codes"] = list(suggest_valid_codes(counts))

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
                select_sales(self.table, self.dataset.sale_roles(self.roles()))


def roles_form(dataset: Dataset, table: Table, data: Any = None) -> RolesForm:
    kind = SalesRolesForm if dataset.kind == Dataset.Kind.SALES else RolesForm
    return kind(dataset, table, data)
