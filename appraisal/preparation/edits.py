"""Recorded changes to a table. They are replayed on the sales and on the parcels alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pydantic

from appraisal import wording
from appraisal.arrays import BoolArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.formula.flags import Flag
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import parcel_labels, rows_of_parcels
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, columns_in, walk
from appraisal.location.areas import MarketAreas
from appraisal.tables.column import Column
from appraisal.tables.groups import BLANK_GROUP, members
from appraisal.tables.inference import Habits, infer_column
from appraisal.tables.levels import Levels
from appraisal.tables.names import name_key
from appraisal.tables.numbers import plain_number
from appraisal.tables.options import ReadOptions
from appraisal.tables.table import Table
from appraisal.tables.text import joined, tidy

# Recorded cells are plain numbers and ISO dates, however each file spelt them.
PLAIN = Habits(ReadOptions(decimal="point"))


@dataclass(frozen=True)
class Setting:
    """What an edit may need to know beyond the table."""

    ids: Sequence[str]
    scope: Callable[[Table], Scope]


@dataclass(frozen=True, kw_only=True)
class Correction:
    """One parcel's cell, wherever it still holds the old content."""

    edit: Literal["correct"] = "correct"
    column: str
    parcel: str
    old: str
    new: str
    reason: str = ""

    def describe(self) -> str:
        old, new = self.old or "blank", self.new or "blank"
        return f"Correct {self.column} of {self.parcel} from {old} to {new}"

    def sources(self) -> list[str]:
        return [self.column]

    def make(self, table: Table, setting: Setting) -> Column:
        column = table.column(self.column)
        rows = rows_of_parcels(parcel_labels(table, setting.ids), [self.parcel])
        cells = column.take(rows).clean_text.fill_null("").to_pylist()
        chosen = np.zeros(len(table), bool)
        chosen[rows[[cell == self.old for cell in cells]]] = True
        return _with_cells(column, chosen, pa.repeat(self.new, int(chosen.sum())))


@dataclass(frozen=True, kw_only=True)
class Fill:
    """Blanks get a value, or their group's. The values are fixed when the step is recorded."""

    edit: Literal["fill"] = "fill"
    column: str
    value: str
    by: str | None = None
    values: dict[str, str] = field(default_factory=dict)
    reason: str = ""

    def describe(self) -> str:
        value = f"the median for their {self.by}" if self.by else self.value
        return f"Fill the blanks in {self.column} with {value}"

    def sources(self) -> list[str]:
        return [self.column, *filter(None, [self.by])]

    def make(self, table: Table, setting: Setting) -> Column:
        column = table.column(self.column)
        blank = column.blank()
        at = np.full(len(table), -1)
        if self.by:
            at = table.column(self.by).levels().positions_in(list(self.values))
        fills = pa.array([*self.values.values(), self.value])
        return _with_cells(column, blank, fills.take(np.where(at < 0, len(self.values), at)[blank]))


@dataclass(frozen=True, kw_only=True)
class Recode:
    edit: Literal["recode"] = "recode"
    column: str
    levels: dict[str, str]  # old to new; an empty new level is a blank
    reason: str = ""

    def describe(self) -> str:
        pairs = [f"{old} to {new or 'blank'}" for old, new in self.levels.items()]
        return f"Recode {self.column}: {wording.listing(pairs, 4)}"

    def sources(self) -> list[str]:
        return [self.column]

    def make(self, table: Table, setting: Setting) -> Column:
        column = table.column(self.column)
        at = column.levels().positions_in(list(self.levels))
        cells = pa.array(list(self.levels.values()), pa.string()).take(at[at >= 0])
        return _with_cells(column, at >= 0, cells)


@dataclass(frozen=True, kw_only=True)
class Computed:
    edit: Literal["compute"] = "compute"
    column: str
    expression: str
    reason: str = ""

    def __post_init__(self) -> None:
        nodes = walk(parse_expression(self.expression))
        if any(isinstance(node, Call) and node.function == "months_ago" for node in nodes):
            raise AppraisalError("months_ago() belongs in a model's term, not in a column.")

    def describe(self) -> str:
        return f"Compute {self.column} as {self.expression}"

    def sources(self) -> list[str]:
        return columns_in(parse_expression(self.expression))

    def make(self, table: Table, setting: Setting) -> Column:
        scope, node = setting.scope(table), parse_expression(self.expression)
        kind = scope.kind(node)
        if kind == "text":
            return infer_column(self.column, _cells_of(scope.levels(node)), PLAIN)
        values = scope.days(node) if kind == "date" else scope.numbers(node)
        column = Column(self.column, kind, values)
        # As in a spreadsheet, a cell that cannot be worked out shows an error, and is not blank.
        for flag in scope.take_flags(np.isnan(values)):
            if flag.kind == "fault":
                failed = np.zeros(len(table), bool)
                failed[flag.rows] = True
                text = pc.replace_with_mask(column.text, failed, joined("#", flag.reasons()))
                column = Column(self.column, kind, np.where(failed, np.nan, column.values), text)
        return column


@dataclass(frozen=True, kw_only=True)
class Areas:
    """Each row's market area, from its coordinates."""

    edit: Literal["areas"] = "areas"
    column: str
    areas: MarketAreas
    reason: str = ""

    def describe(self) -> str:
        return f"Draw {self.column} from the coordinates: {len(self.areas.names)} areas"

    def sources(self) -> list[str]:
        return [name for node in self.areas.plane.nodes for name in columns_in(node)]

    def make(self, table: Table, setting: Setting) -> Column:
        return infer_column(self.column, _cells_of(self.areas.levels(setting.scope(table))), PLAIN)


Edit: TypeAlias = Annotated[
    Correction | Fill | Recode | Computed | Areas, pydantic.Discriminator("edit")
]


def _cells_of(levels: Levels) -> TextArray:
    return pa.array(levels.labels, pa.string()).take(pa.array(levels.codes, mask=levels.codes < 0))


def _with_cells(column: Column, rows: BoolArray, cells: TextArray) -> Column:
    """Typed afresh, since a recode can turn words into numbers."""
    if not rows.any():
        return column
    column.numbers()  # an open question about the file must not be settled by rewriting it
    text = pc.replace_with_mask(column.clean_text, rows, tidy(cells))
    return infer_column(column.name, text, PLAIN, "date" if column.kind == "date" else None)


def in_order(edits: Sequence[Edit]) -> list[Edit]:
    """As recorded, except that a column is computed after every edit to its sources."""
    ranks = {
        name_key(e.column): at for at, e in enumerate(edits, 1) if isinstance(e, Computed | Areas)
    }
    return sorted(
        edits, key=lambda e: max(ranks.get(name_key(n), 0) for n in (e.column, *e.sources()))
    )


def cells_changed(table: Table, edits: Sequence[Edit], setting: Setting) -> list[int | None]:
    """For each edit; None where the table lacks a column that it needs."""
    counts: dict[int, int] = {}
    for edit in in_order(edits):
        before, table = table, apply_edits(table, [edit], setting)
        if table is not before:
            new = table.column(edit.column).clean_text.fill_null("")
            old = (
                before.column(edit.column).clean_text.fill_null("")
                if before.find(edit.column)
                else ""
            )
            counts[id(edit)] = pc.not_equal(old, new).true_count
    return [counts.get(id(edit)) for edit in edits]


def apply_edits(table: Table, edits: Sequence[Edit], setting: Setting) -> Table:
    """Each edit is made when its column is first used, so one that is not needed costs nothing."""
    for edit in in_order(edits):
        if all(map(table.find, edit.sources())):
            table = table.deriving([edit.column], partial(_made, edit, table, setting))
    return table


def _made(edit: Edit, table: Table, setting: Setting, _name: str) -> Column:
    return edit.make(table, setting)


def source_columns(names: Sequence[str], edits: Sequence[Edit]) -> list[str]:
    """The columns that a file needs for the edits to give it these."""
    needed = {name_key(name): name for name in names}
    for edit in reversed(in_order(edits)):
        if name_key(edit.column) in needed:
            if isinstance(edit, Computed | Areas):
                del needed[name_key(edit.column)]
            needed |= {name_key(name): name for name in edit.sources()}
    return list(needed.values())


def filled_blanks(
    table: Table, edits: Sequence[Edit], setting: Setting, names: Sequence[str]
) -> list[Flag]:
    """A doubt for each row in which a number behind these columns is a fill, not a fact."""
    flags, edits = [], in_order(edits)
    for at, edit in enumerate(edits):
        behind = map(name_key, source_columns(names, edits[at + 1 :]))
        if isinstance(edit, Fill) and name_key(edit.column) in behind:
            column = apply_edits(table, edits[:at], setting).column(edit.column)
            if _is_number(edit.value):
                value = f"the median for its {edit.by}" if edit.by else edit.value
                cause = f"{column.name} is blank and was filled with {value}"
                flags.append(Flag("doubt", cause, np.flatnonzero(column.blank())))
    return flags


def _is_number(text: str) -> bool:
    return bool(np.isfinite(infer_column("", pa.array([text]), PLAIN, "number").values[0]))


def median_fill(table: Table, name: str, by: str | None, reason: str = "") -> Fill:
    column = table.column(name)
    numbers = column.numbers()
    if column.kind != "number" or np.isnan(numbers).all():
        raise AppraisalError(f"{column.name} has no numbers to take a median of. Type a value.")
    values = {
        level: plain_number(float(np.nanmedian(numbers[rows])))
        for level, rows in (members(table.column(by).levels()) if by else ())
        if level != BLANK_GROUP and np.isfinite(numbers[rows]).any()
    }
    overall = plain_number(float(np.nanmedian(numbers)))
    return Fill(column=column.name, value=overall, by=by, values=values, reason=reason)
