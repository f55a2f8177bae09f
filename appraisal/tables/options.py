"""What the user can settle about a file that does not speak for itself."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeAlias

from appraisal import versions
from appraisal.errors import AppraisalError

Kind: TypeAlias = Literal["number", "text", "date", "boolean"]
DecimalMark: TypeAlias = Literal["point", "comma"]
DateOrder: TypeAlias = Literal["month-first", "day-first"]


@dataclass(frozen=True)
class Field:
    """A column of fixed-width text. Positions count from 1, and include both ends."""

    name: str
    start: int
    end: int

    def __post_init__(self) -> None:
        if not 1 <= self.start <= self.end <= 1_000_000:
            raise AppraisalError(f"{self.name} cannot run from {self.start} to {self.end}.")


@dataclass(frozen=True)
class ReadOptions:
    """The defaults leave each matter to the evidence in the file."""

    sheet: str | None = None  # or a file within a zip
    header_row: int | None = None  # counted from 1; 0 when the file has no column names
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    separator: str | None = None
    starts_with: str | None = None  # in text that mixes kinds of record, the lines to read
    number_in: str | None = None  # in a printed report, a column that only records have a number in
    layout: tuple[Field, ...] = ()
    names: dict[str, str] = field(default_factory=dict)  # the file's name for a column: yours
    types: dict[str, Kind] = field(default_factory=dict)  # by the file's names
    FORMAT: ClassVar = versions.SETTINGS

    def __post_init__(self) -> None:
        mark = self.separator
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n\0'):
            raise AppraisalError("The separator must be one plain character, such as ~ or :.")
