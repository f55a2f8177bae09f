"""Forms to upload a file, change its import settings and confirm its columns' roles."""

from dataclasses import asdict
from typing import Any

from django import forms

from appraisal.dictionary import Roles
from appraisal.sales import MAX_VALIDITY_CODES, check_roles, suggest_valid_codes
from appraisal.serialization import to_data
from appraisal.tables import (
    BLANK_GROUP,
    HEAD_ROWS,
    FixedWidthField,
    ReadOptions,
    Table,
    check_file_size,
    format_layout,
    parse_layout,
)
from models_app.core.forms import (
    FastSelect,
    code_choices,
    errors_to_form,
    name_choices,
    set_choices,
)
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.services.roles import initial_roles, validity_decisions

_AUTOMATIC = ("", "Detect from the file")
KIND_CHOICES = [("number", "number"), ("text", "text"), ("date", "date"), ("boolean", "yes/no")]
_ID_FIELDS = ("id", "id_2", "id_3")


class UploadForm(forms.Form):
    """Uploads one or more files. `previous` is the id of the dataset that they update."""

    kind = forms.ChoiceField(choices=Dataset.Kind)
    previous = forms.IntegerField(required=False, min_value=1, max_value=2**62)

    def clean(self) -> None:
        self.uploads = self.files.getlist("file")
        if not self.uploads:
            self.add_error(None, "Choose a file to upload.")
        for file in self.uploads:
            if not file.size:
                self.add_error(None, f"{file.name}: The file is empty. Export it again.")
            with errors_to_form(self):
                check_file_size(file.size or 0)


class ReadOptionsForm(forms.Form):
    """Import settings. Once it is valid, `options` holds them as data to store."""

    header_row = forms.IntegerField(
        min_value=0, max_value=HEAD_ROWS, required=False, help_text="0 if there is none."
    )
    date_order = forms.ChoiceField(
        choices=[
            _AUTOMATIC,
            ("month-first", "Month first"),
            ("day-first", "Day first"),
            ("year-first", "Year first"),
        ],
        required=False,
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        choices=[_AUTOMATIC, ("point", "Point: 1,234.5"), ("comma", "Comma: 1.234,5")],
        required=False,
    )
    sheet = forms.CharField(required=False, strip=False, help_text="Or a file within a zip.")
    separator = forms.CharField(
        required=False, strip=False, max_length=1, help_text="Only if it is unusual."
    )
    starts_with = forms.CharField(label="Only lines that start with", required=False, strip=False)
    number_in = forms.CharField(
        label="Only rows with a number in",
        required=False,
        help_text="A column's name. It drops a report's page headers and footers.",
    )
    layout = forms.CharField(
        label="Layout, for fixed-width text",
        required=False,
        widget=forms.Textarea(
            {"class": "code", "rows": 2, "placeholder": "Parcel 1-10\nSale price 11-20"}
        ),
        help_text="A line for each column: its name, then its first and last position.",
    )

    def __init__(self, dataset: Dataset, data: Any, guess: tuple[FixedWidthField, ...]) -> None:
        self.saved = dataset.options
        self.profiles = dataset.profile.columns if dataset.profile_data else ()
        layout = format_layout(self.saved.layout or guess)
        super().__init__(data, initial=dataset.read_options | {"layout": layout})

    def columns(self) -> list[tuple[str, str, str]]:
        """Return each column's name in the file, and the name and type that the form has for it."""
        original_names = {new: old for old, new in self.saved.names.items()}
        return [
            (
                original_names.get(profile.name, profile.name),
                self.data.get(f"name-{index}", profile.name),
                self.data.get(f"type-{index}", profile.type),
            )
            for index, profile in enumerate(self.profiles)
        ]

    def clean(self) -> None:
        values = {key: value for key, value in self.cleaned_data.items() if value not in ("", None)}
        names = dict(self.saved.names)
        types: dict[str, Any] = dict(self.saved.types)
        for profile, (original, name, kind) in zip(self.profiles, self.columns(), strict=True):
            names[original] = " ".join(name.split()) or original
            if kind != profile.type and kind in dict(KIND_CHOICES):
                types[original] = kind
        names = {original: name for original, name in names.items() if original != name}
        with errors_to_form(self):
            values["layout"] = parse_layout(values.get("layout", ""))
            options = ReadOptions(**values, names=names, types=types)
            self.options = to_data(options, without_defaults=True)


def _column_field(label: str, required_message: str = "") -> forms.ChoiceField:
    """Return a choice of column, which is required if there is a message for leaving it empty."""
    errors = {"required": required_message}
    return forms.ChoiceField(
        label=label, required=bool(required_message), error_messages=errors, widget=FastSelect
    )


class RolesForm(forms.Form):
    """The roles in a parcels file. The fields are named as in Roles."""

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
        suggested = (
            suggest_valid_codes(self.table, self.dataset.dictionary, column) if levels else ()
        )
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
