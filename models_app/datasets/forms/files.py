"""Forms to upload a file and to change its import settings."""

from typing import Any

from django import forms

from appraisal.serialization import to_data
from appraisal.tables import (
    HEAD_ROWS,
    FixedWidthField,
    ReadOptions,
    check_file_size,
    format_layout,
    parse_layout,
)
from models_app.core.forms import (
    errors_to_form,
)
from models_app.datasets.models.dataset import Dataset

_AUTOMATIC = ("", "Detect from the file")
KIND_CHOICES = [("number", "number"), ("text", "text"), ("date", "date"), ("boolean", "yes/no")]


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
