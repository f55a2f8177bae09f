"""Uploading files, and saying how to read them."""

from typing import Any

from django import forms

from appraisal.serialization import to_data
from appraisal.tables.limits import check_bytes
from appraisal.tables.options import Field, ReadOptions
from appraisal.tables.readers.fixed_width import layout_text, parse_layout
from appraisal.tables.readers.header import HEAD_ROWS
from models_app.core.forms import refusals
from models_app.datasets.models.dataset import Dataset

_FROM_THE_FILE = ("", "Work it out from the file")
KINDS = [("number", "number"), ("text", "text"), ("date", "date"), ("boolean", "yes/no")]


class UploadForm(forms.Form):
    kind = forms.ChoiceField(choices=Dataset.Kind)
    previous = forms.IntegerField(required=False, min_value=1, max_value=2**62)

    def clean(self) -> None:
        self.uploads = self.files.getlist("file")
        if not self.uploads:
            self.add_error(None, "Choose a file to upload.")
        for file in self.uploads:
            if not file.size:
                self.add_error(None, f"{file.name}: The file is empty. Export it again.")
            with refusals(self):
                check_bytes(file.size or 0)


class ReadOptionsForm(forms.Form):
    header_row = forms.IntegerField(
        min_value=0,
        max_value=HEAD_ROWS,
        required=False,
        help_text="0 if there are no column names.",
    )
    date_order = forms.ChoiceField(
        choices=[_FROM_THE_FILE, ("month-first", "Month first"), ("day-first", "Day first")],
        required=False,
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        choices=[_FROM_THE_FILE, ("point", "Point: 1,234.5"), ("comma", "Comma: 1.234,5")],
        required=False,
    )
    sheet = forms.CharField(required=False, strip=False, help_text="Or a file within a zip.")
    separator = forms.CharField(
        required=False, strip=False, max_length=1, help_text="If it is an unusual one."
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

    def __init__(self, dataset: Dataset, data: Any = None, guess: tuple[Field, ...] = ()) -> None:
        self.dataset, self.earlier = dataset, dataset.options
        layout = layout_text(self.earlier.layout or guess)
        super().__init__(data, initial=dataset.read_options | {"layout": layout})

    def columns(self) -> list[tuple[str, str, str]]:
        """Each column's name in the file, its name now, and its type."""
        own = {new: old for old, new in self.earlier.names.items()}
        found = self.dataset.profile.columns if self.dataset.profile_data else ()
        return [(own.get(column.name, column.name), column.name, column.type) for column in found]

    def typed_columns(self) -> list[tuple[str, str, str]]:
        return [
            (own, self.data.get(f"name-{at}", name), self.data.get(f"type-{at}", kind))
            for at, (own, name, kind) in enumerate(self.columns())
        ]

    def clean(self) -> None:
        given = {key: value for key, value in self.cleaned_data.items() if value not in ("", None)}
        names, types = dict(self.earlier.names), dict(self.earlier.types)
        for at, (own, name, kind) in enumerate(self.columns()):
            names[own] = " ".join(self.data.get(f"name-{at}", name).split()) or own
            if (chosen := self.data.get(f"type-{at}", kind)) != kind and chosen in dict(KINDS):
                types[own] = chosen
        with refusals(self):
            given["layout"] = parse_layout(given.get("layout", ""))
            renamed = {own: name for own, name in names.items() if own != name}
            self.options = to_data(ReadOptions(**given, names=renamed, types=types), True)
