"""Import settings: what the user can say about how to read a file."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeAlias

from appraisal import versions
from appraisal.errors import AppraisalError

ColumnKind: TypeAlias = Literal["number", "text", "date", "boolean"]
DecimalMark: TypeAlias = Literal["point", "comma"]
DateOrder: TypeAlias = Literal["month-first", "day-first", "year-first"]


@dataclass(frozen=True)
class FixedWidthField:
    """A column of fixed-width text. Positions count from 1, and include both ends."""

    name: str
    start: int
    end: int

    def __post_init__(self) -> None:
        if not 1 <= self.start <= self.end <= 1_000_000:
            raise AppraisalError(f"{self.name} cannot run from {self.start} to {self.end}.")


@dataclass(frozen=True)
class ReadOptions:
    """Import settings. Whatever is not set is detected from the file."""

    sheet: str | None = None  # or a file within a zip
    header_row: int | None = None  # counted from 1; 0 when the file has no column names
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    separator: str | None = None
    starts_with: str | None = None  # in text that mixes kinds of record, the lines to read
    number_in: str | None = None  # in a printed report, a column that only records have a number in
    layout: tuple[FixedWidthField, ...] = ()
    names: dict[str, str] = field(default_factory=dict)  # new names, by the name in the file
    types: dict[str, ColumnKind] = field(default_factory=dict)  # by the name in the file
    FORMAT: ClassVar = versions.SETTINGS

    def __post_init__(self) -> None:
        separator = self.separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n\0'):
            raise AppraisalError("The separator must be one plain character, such as ~ or :.")
