"""The blocks that a report is made of. Text is never markup, and figures stay numbers."""

import datetime as dt
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from appraisal import formatting
from appraisal.charts.figure import Figure

Tone: TypeAlias = Literal["", "good", "caution", "bad", "plain"]
CellValue: TypeAlias = str | float | dt.date | None
# An integer means that many decimal places.
CellFormat: TypeAlias = int | Literal["text", "id", "dollars", "share", "change", "rate", "p"]


def format_value(value: CellValue, cell_format: CellFormat) -> str:
    if isinstance(value, dt.date):
        return formatting.long_date(value)
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return "" if cell_format == "text" else formatting.NO_FIGURE
    match cell_format:
        case int():
            return formatting.fixed(value, cell_format)
        case "dollars":
            return formatting.dollars(value)
        case "share" | "change":
            sign = "+" if cell_format == "change" else ""
            return f"{value:{sign}z.1%}".replace("-", formatting.MINUS)
        case "rate":
            return formatting.rate(value)
        case "p":
            return "<.001" if value < 0.001 else f"{value:.3f}".removeprefix("0")
    return f"{value:.0f}"


class Cell(NamedTuple):
    """A value in a table. Its confidence limits and its remark are shown below it."""

    value: CellValue
    format: CellFormat = "text"
    limits: tuple[float, float] | None = None
    tone: Tone = ""
    remark: str = ""
    hide_limits: bool = False  # except in the workbook

    @classmethod
    def several(cls, cell_format: CellFormat, *values: CellValue) -> list["Cell"]:
        return [cls(value, cell_format) for value in values]

    @property
    def text(self) -> str:
        return format_value(self.value, self.format)

    @property
    def interval(self) -> str:
        if self.limits is None or self.hide_limits or math.isnan(sum(self.limits)):
            return ""
        return " to ".join(format_value(limit, self.format) for limit in self.limits)

    @property
    def is_short(self) -> bool:
        """Whether to keep it on one line, as any date is."""
        return len(self.text) <= len("September 30, 2026")

    @property
    def is_numeric(self) -> bool:
        return self.format != "text"


Row: TypeAlias = tuple[Cell, ...]


def make_row(*cells: Cell | str | dt.date | None) -> Row:
    return tuple(cell if isinstance(cell, Cell) else Cell(cell) for cell in cells)


@dataclass(frozen=True)
class ReportTable:
    """A table. The columns and rows beyond those that are printed are only in the workbook."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    total: Row | None = None
    printed_columns: int | None = None
    printed_rows: int = 400
    grouping_key: str = ""  # if the rows are groups, so that a page can link them to their sales
    group_codes: Sequence[int] = ()  # of the rows, if they are not in the grouping's order
    sortable: bool = True
    statistic_keys: Sequence[str] = ()  # of the ratio statistics that a page explains below it
    kind = "table"  # for templates, which cannot test a block's class

    @property
    def columns(self) -> list[tuple[str, bool]]:
        """Each printed column's heading, and whether it is numeric."""
        example = self.rows[0] if self.rows else self.total or make_row(*self.headings)
        is_numeric = [cell.is_numeric for cell in example]
        return list(zip(self.headings, is_numeric, strict=True))[: self.printed_columns]

    @property
    def rows_and_total(self) -> list[Row]:
        return [*self.rows, self.total] if self.total else list(self.rows)

    def sort_order(self, column: int, descending: bool = False) -> list[int]:
        """Return the order of the rows that are not blank there. Column 0 is already in order."""
        keys: list[Any] = [row[column].value if column else i for i, row in enumerate(self.rows)]
        # NaN is the only value that differs from itself.
        filled = [i for i, key in enumerate(keys) if key == key and key not in ("", None)]
        return sorted(filled, key=keys.__getitem__, reverse=descending)

    def sorted_by(self, column: int, descending: bool) -> Self:
        """Sort the rows. Blanks go last in either direction."""
        order = self.sort_order(column, descending)
        order += sorted(set(range(len(self.rows))) - set(order))
        codes = self.group_codes or range(len(self.rows))
        rows = [self.rows[i] for i in order]
        return replace(self, rows=rows, group_codes=[codes[i] for i in order])


@dataclass(frozen=True)
class Paragraph:
    """Plain text. With a tone, it is set off as a notice."""

    text: str
    tone: Tone = ""
    kind = "text"


@dataclass(frozen=True)
class Subheading:
    """The title of a part of a section."""

    text: str


@dataclass(frozen=True)
class FactList:
    """Labels with their values."""

    facts: Sequence[tuple[str, str]]

    @classmethod
    def without_blanks(cls, facts: Iterable[tuple[str, str]]) -> Self:
        return cls([(label, value) for label, value in facts if value])


@dataclass(frozen=True)
class ReportChart:
    """A chart with its title and caption."""

    title: str
    figure: Figure
    note: str = ""
    size: Literal["half", "wide", "large"] = "half"
    kind = "chart"


@dataclass(frozen=True)
class Narrative:
    """Text that the appraiser wrote, or a prompt for it."""

    title: str
    text: str
    prompt: str
    has_signature_lines: bool = False


Block: TypeAlias = ReportTable | Paragraph | Subheading | FactList | ReportChart | Narrative
Sections: TypeAlias = dict[str, list[Block]]  # by title


def without_empty(sections: Sections) -> Sections:
    """Leave out tables with no rows, and then sections with no blocks."""
    filled = {
        heading: [block for block in blocks if not isinstance(block, ReportTable) or block.rows]
        for heading, blocks in sections.items()
    }
    return {heading: blocks for heading, blocks in filled.items() if blocks}


@dataclass(frozen=True)
class Report:
    """A cover and its sections."""

    title: str
    subject: str
    cover: Sequence[Block]
    sections: Sections

    @classmethod
    def assemble(cls, title: str, subject: str, cover: list[Block], sections: Sections) -> Self:
        return cls(title, subject, cover, without_empty(sections))

    def blocks(self) -> list[Block]:
        return [*self.cover, *(block for blocks in self.sections.values() for block in blocks)]
