"""How a CAMA system wants its file."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import tomli_w

from appraisal import formatting, versions
from appraisal.errors import AppraisalError
from appraisal.exports.formats import FORMATS
from appraisal.serialization import from_toml, to_data
from appraisal.tables.text import decode

MAX_FIELDS, MAX_WIDTH, MAX_BYTES = 200, 2_000, 2**20
SOURCES = {
    "id": "Parcel id",
    "column": "Columns of the parcels file",
    "value": "Value",
    "land": "Land value",
    "building": "Building value",
    "assessed": "Assessed value",
    "prior": "Prior value",
    "change": "Change in dollars",
    "percent": "Change in percent",
    "model_value": "The model's value",
    "low": "90% range: low",
    "high": "90% range: high",
    "status": "Status",
    "reason": "Reason",
    "date": "Valuation date",
    "constant": "The same text in every row",
}
QUOTING = {"needed": "Where needed", "text": "All text", "all": "Everything", "none": "Never"}
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-8-sig": "UTF-8 with a byte-order mark",
    "cp1252": "Windows-1252",
    "ascii": "ASCII",
    "utf-16": "UTF-16",
}
LINE_ENDS = {"crlf": "Windows (CR LF)", "lf": "Unix (LF)"}
NUMBERS = {
    "plain": "1234.50",
    "thousands": "1,234.50",
    "comma": "1234,50",
    "implied": "123450, with implied decimals",
}
DATES = {
    "YYYY-MM-DD": "%Y-%m-%d",
    "YYYYMMDD": "%Y%m%d",
    "MM/DD/YYYY": "%m/%d/%Y",
    "DD/MM/YYYY": "%d/%m/%Y",
    "MMDDYYYY": "%m%d%Y",
    "YYYY": "%Y",
}
ROWS = {
    "valued": "Each valued parcel, once",
    "changed": "Only those whose value changed",
    "all": "Every row, valued or not",
}
CHOICES = {
    "format": {key: each.name for key, each in FORMATS.items()},
    "rows": ROWS,
    "quoting": QUOTING,
    "encoding": ENCODINGS,
    "line_end": LINE_ENDS,
    "numbers": NUMBERS,
    "dates": DATES,
}


@dataclass(frozen=True, kw_only=True)
class Field:
    name: str
    source: str
    columns: tuple[str, ...] = ()  # several make a composite key
    text: str = ""  # a constant, or what goes between the parts of a key
    last_digits: int = 0  # zeros bring a key's last part, such as a card, to this length
    decimals: int | None = None  # None leaves dollars whole, and a column as it was written
    width: int = 0  # in fixed width, exactly; elsewhere, at most. 0 sets no limit.
    fill: Literal["", "left", "right", "zeros"] = ""  # by default text is left, and numbers right

    def __post_init__(self) -> None:
        problems = {
            f'has no source "{self.source}"': self.source not in SOURCES,
            "can join at most 3 columns": len(self.columns) > 3,
            "needs a column": self.source == "column" and not self.columns,
            f"can be at most {MAX_WIDTH:,} wide": not 0 <= self.width <= MAX_WIDTH
            or not 0 <= self.last_digits <= MAX_WIDTH
            or len(self.text) > MAX_WIDTH,
            "can have at most 4 decimals": not 0 <= (self.decimals or 0) <= 4,
            "needs a width to fill with zeros": self.fill == "zeros" and not self.width,
        }
        if not self.name.strip():
            raise AppraisalError("Give each field a name.")
        for problem in filter(problems.get, problems):
            raise AppraisalError(f'The field "{self.name}" {problem}.')


@dataclass(frozen=True, kw_only=True)
class Layout:
    name: str
    fields: tuple[Field, ...]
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
        for key, known in CHOICES.items():
            if getattr(self, key) not in known:
                raise AppraisalError(
                    f"A layout's {key} is one of {formatting.comma_list(list(known))}."
                )
        if not 1 <= len(self.fields) <= MAX_FIELDS:
            raise AppraisalError(f"A layout has from 1 to {MAX_FIELDS} fields.")
        names = [field.name for field in self.fields]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise AppraisalError(f'Two fields are named "{twice}". Change one.')
        if len(self.delimiter) != 1 or self.delimiter in '"\r\n\0' or self.delimiter.isalnum():
            raise AppraisalError("The delimiter is one mark, such as a comma, a bar or a tab.")
        if self.format == "fixed" and (loose := [f.name for f in self.fields if not f.width]):
            raise AppraisalError(f"In fixed width, give a width to {formatting.comma_list(loose)}.")

    @property
    def is_text(self) -> bool:
        return FORMATS[self.format].write is None

    @property
    def suffix(self) -> str:
        is_csv = self.format == "delimited" and self.delimiter in ",;"
        return "csv" if is_csv else FORMATS[self.format].suffix

    def describe(self) -> str:
        names = formatting.comma_list([field.name for field in self.fields], 5)
        return f"{FORMATS[self.format].name}: {names}. {ROWS[self.rows]}."

    def as_dict(self) -> dict[str, Any]:
        return self.FORMAT.stamp | to_data(self, without_defaults=True)

    def as_toml(self) -> str:
        return tomli_w.dumps(self.as_dict())


def read_layout(content: bytes) -> Layout:
    if len(content) > MAX_BYTES:
        raise AppraisalError("The file is over 1 MB, so it is not a layout.")
    return from_toml(Layout, decode(content), "The layout")
