"""What the user can settle about a file that does not speak for itself."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

DecimalMark: TypeAlias = Literal["point", "comma"]
DateOrder: TypeAlias = Literal["month-first", "day-first"]


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the matter to the evidence in the file."""

    sheet: str | None = None
    header_row: int | None = None  # counted from 1; 0 when the file has no column names
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
