"""What a report is made of. Its text is always plain text, and its figures keep their numbers."""

import datetime as dt
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from appraisal import formatting
from appraisal.charts.figure import Figure

Tone: TypeAlias = Literal["", "good", "doubt", "bad", "plain"]
# A whole number is that many decimal places.
Form: TypeAlias = int | Literal["text", "id", "dollars", "share", "change", "rate", "p"]
_SHORT_TEXT = 16


def shown(value: str | float | dt.date | None, form: Form) -> str:
    if isinstance(value, dt.date):
        return f"{value.day} {value:%b %Y}"
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return "" if form == "text" else formatting.NO_FIGURE
    match form:
        case int():
            return formatting.fixed(value, form)
        case "dollars":
            return formatting.dollars(value)
        case "share" | "change":
            return f"{value:{'+' * (form == 'change')}z.1%}".replace("-", formatting.MINUS)
        case "rate":
            return formatting.rate(value)
        case "p":
            return "<.001" if value < 0.001 else f"{value:.3f}".removeprefix("0")
    return f"{value:.0f}"


class Cell(NamedTuple):
    value: str | float | dt.date | None
    form: Form = "text"
    limits: tuple[float, float] | None = None
    tone: Tone = ""
    remark: str = ""
    brief: bool = False  # its limits are only in the workbook

    @property
    def text(self) -> str:
        return shown(self.value, self.form)

    @property
    def interval(self) -> str:
        if self.limits is None or self.brief or math.isnan(sum(self.limits)):
            return ""
        return " to ".join(shown(limit, self.form) for limit in self.limits)

    @property
    def short(self) -> bool:
        """So not to be split between lines."""
        return len(self.text) <= _SHORT_TEXT

    @property
    def numeric(self) -> bool:
        return self.form != "text"


Row: TypeAlias = tuple[Cell, ...]


def row(*cells: Cell | str | dt.date | None) -> Row:
    return tuple(cell if isinstance(cell, Cell) else Cell(cell) for cell in cells)


def cells(values: Iterable[str | float | dt.date | None], *forms: Form) -> Row:
    return tuple(Cell(value, form) for value, form in zip(values, forms, strict=True))


def picked(record: object, **forms: Form) -> Row:
    """Those of its attributes, each in its form."""
    return cells((getattr(record, name) for name in forms), *forms.values())


@dataclass(frozen=True)
class Tabular:
    title: str
    headings: tuple[str, ...]
    rows: Sequence[Row]
    note: str = ""
    total: Row | None = None
    printed_columns: int | None = None  # the rest are only in the workbook
    printed_rows: int = 400  # likewise
    grouping: str = ""  # whose groups the rows are, so that a page can link them to their sales
    places: Sequence[int] = ()  # of the rows in that grouping, if they are not in its order
    sortable: bool = True
    kind: str = "table"

    @property
    def columns(self) -> list[tuple[str, bool]]:
        """The printed headings, and whether each is over numbers."""
        first = self.rows[0] if self.rows else self.total or row(*self.headings)
        found = [(name, cell.numeric) for name, cell in zip(self.headings, first, strict=True)]
        return found[: self.printed_columns]

    def order(self, column: int, descending: bool = False) -> list[int]:
        """Of the rows that are not blank there. The first column's is the rows' own order."""
        values: list[Any] = [
            each[column].value if column else at for at, each in enumerate(self.rows)
        ]
        known = [
            at for at, value in enumerate(values) if value == value and value not in ("", None)
        ]
        return sorted(known, key=values.__getitem__, reverse=descending)

    def sorted_by(self, column: int, descending: bool) -> "Tabular":
        """Blanks go last either way."""
        order = list(dict.fromkeys([*self.order(column, descending), *range(len(self.rows))]))
        places = self.places or range(len(self.rows))
        return replace(
            self, rows=[self.rows[at] for at in order], places=[places[at] for at in order]
        )


@dataclass(frozen=True)
class Text:
    text: str
    tone: Tone = ""
    kind: str = "text"


@dataclass(frozen=True)
class Facts:
    facts: Sequence[tuple[str, str]]
    kind: str = "facts"

    @classmethod
    def given(cls, facts: Iterable[tuple[str, str]]) -> "Facts":
        return cls([(name, fact) for name, fact in facts if fact])


@dataclass(frozen=True)
class Chart:
    title: str
    figure: Figure
    note: str = ""
    size: Literal["half", "wide", "large"] = "half"
    kind: str = "chart"


@dataclass(frozen=True)
class Statement:
    """The appraiser's own words, or the place for them."""

    title: str
    text: str
    prompt: str
    signed: bool = False
    kind: str = "statement"


Block: TypeAlias = Tabular | Text | Facts | Chart | Statement


def filled(*tables: Tabular) -> list[Block]:
    return [table for table in tables if table.rows]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    title: str
    subject: str
    cover: Sequence[Block]
    sections: Sequence[Section]

    def blocks(self) -> list[Block]:
        return [*self.cover, *(block for section in self.sections for block in section.blocks)]
