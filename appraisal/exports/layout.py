"""An export layout: the fields and formatting that a CAMA system expects in a file of values."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import tomli_w

from appraisal import formatting, versions
from appraisal.errors import AppraisalError
from appraisal.exports.formats import FORMATS
from appraisal.serialization import from_toml, to_data
from appraisal.tables.encoding import decode_text

MAX_LAYOUT_FIELDS = 200
MAX_FIELD_WIDTH = 2_000
MAX_LAYOUT_BYTES = 2**20
FIELD_SOURCES = {
    "id": "Parcel id",
    "column": "Columns of the parcels file",
    "value": "Value",
    "land": "Land value",
    "building": "Improvement value",
    "assessed": "Assessed value",
    "prior": "Prior value",
    "change": "Change in dollars",
    "percent": "Change in percent",
    "model_value": "The model's value",
    "low": "90% range: low",
    "high": "90% range: high",
    "status": "Status",
    "reason": "Reason",
    "class": "Property class",
    "approach": "Approach",
    "date": "Valuation date",
    "constant": "The same text in every row",
}
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-8-sig": "UTF-8 with a byte-order mark",
    "cp1252": "Windows-1252",
    "ascii": "ASCII",
    "utf-16": "UTF-16",
}
DATE_FORMATS = {
    "YYYY-MM-DD": "%Y-%m-%d",
    "YYYYMMDD": "%Y%m%d",
    "MM/DD/YYYY": "%m/%d/%Y",
    "DD/MM/YYYY": "%d/%m/%Y",
    "MMDDYYYY": "%m%d%Y",
    "YYYY": "%Y",
}
# For each setting of a layout, its allowed values and their labels.
LAYOUT_CHOICES = {
    "format": {key: file_format.name for key, file_format in FORMATS.items()},
    "rows": {
        "valued": "Each valued parcel, once",
        "changed": "Only those whose value changed",
        "all": "Every row, valued or not",
    },
    "quoting": {"needed": "Where needed", "text": "All text", "all": "Everything", "none": "Never"},
    "encoding": ENCODINGS,
    "line_end": {"crlf": "Windows (CR LF)", "lf": "Unix (LF)"},
    "numbers": {
        "plain": "1234.50",
        "thousands": "1,234.50",
        "comma": "1234,50",
        "implied": "123450, with implied decimals",
    },
    "dates": {pattern: pattern for pattern in DATE_FORMATS},
}


@dataclass(frozen=True, kw_only=True)
class LayoutField:
    """One column of an exported file."""

    name: str
    source: str  # a key of FIELD_SOURCES
    columns: tuple[str, ...] = ()  # of the parcels file; several make a composite key
    text: str = ""  # a constant, or the separator in a composite key
    last_digits: int = 0  # a key's last part, such as a card, is zero-padded to this length
    decimals: int | None = None  # None leaves dollars whole, and a column as it was written
    width: int = 0  # exact in fixed width, and otherwise a maximum; 0 sets no limit
    fill: Literal["", "left", "right", "zeros"] = ""  # by default, text is left and numbers right

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise AppraisalError("Give each field a name.")
        lengths = (self.width, self.last_digits, len(self.text))
        for is_wrong, problem in (
            (self.source not in FIELD_SOURCES, f'has no source "{self.source}"'),
            (len(self.columns) > 3, "can join at most 3 columns"),
            (self.source == "column" and not self.columns, "needs a column"),
            (min(lengths) < 0, "cannot have a negative width"),
            (max(lengths) > MAX_FIELD_WIDTH, f"can be at most {MAX_FIELD_WIDTH:,} wide"),
            (not 0 <= (self.decimals or 0) <= 4, "can have at most 4 decimals"),
            (self.fill == "zeros" and not self.width, "needs a width to fill with zeros"),
        ):
            if is_wrong:
                raise AppraisalError(f'The field "{self.name}" {problem}.')


@dataclass(frozen=True, kw_only=True)
class ExportLayout:
    """The fields of an exported file, which parcels it has, and how it is formatted."""

    name: str
    fields: tuple[LayoutField, ...]
    format: str = "delimited"
    rows: str = "valued"
    header: bool = True
    delimiter: str = ","
    quoting: str = "needed"
    encoding: str = "utf-8"
    line_end: str = "crlf"
    numbers: str = "plain"
    dates: str = "YYYY-MM-DD"
    format_version: int = versions.LAYOUT.version
    FORMAT: ClassVar = versions.LAYOUT

    def __post_init__(self) -> None:
        for setting, choices in LAYOUT_CHOICES.items():
            if getattr(self, setting) not in choices:
                allowed = formatting.comma_list(list(choices))
                raise AppraisalError(f"A layout's {setting} must be one of {allowed}.")
        if not 1 <= len(self.fields) <= MAX_LAYOUT_FIELDS:
            raise AppraisalError(f"A layout must have from 1 to {MAX_LAYOUT_FIELDS} fields.")
        names = [field.name for field in self.fields]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise AppraisalError(f'Two fields are named "{repeated[0]}". Change one.')
        if len(self.delimiter) != 1 or self.delimiter in '"\r\n\0' or self.delimiter.isalnum():
            raise AppraisalError("The delimiter must be one symbol, such as a comma, bar or tab.")
        no_width = formatting.comma_list([field.name for field in self.fields if not field.width])
        if self.format == "fixed" and no_width:
            raise AppraisalError(f"In fixed width, give a width to {no_width}.")

    @property
    def suffix(self) -> str:
        is_csv = self.format == "delimited" and self.delimiter in ",;"
        return "csv" if is_csv else FORMATS[self.format].suffix

    def describe(self) -> str:
        names = formatting.comma_list([field.name for field in self.fields], 5)
        return f"{FORMATS[self.format].name}: {names}. {LAYOUT_CHOICES['rows'][self.rows]}."

    def as_dict(self) -> dict[str, Any]:
        return self.FORMAT.stamp | to_data(self, without_defaults=True)

    def as_toml(self) -> str:
        return tomli_w.dumps(self.as_dict())


def read_layout(content: bytes) -> ExportLayout:
    """Parse a layout's TOML file."""
    if len(content) > MAX_LAYOUT_BYTES:
        raise AppraisalError("The file is over 1 MB, so it is not a layout.")
    return from_toml(ExportLayout, decode_text(content), "The layout")
