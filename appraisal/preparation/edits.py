"""Recorded changes to a table. They are replayed on the sales and on the parcels alike."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pydantic

from appraisal import formatting
from appraisal.arrays import BoolArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import parcel_labels, rows_of_parcels
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, columns_in, walk
from appraisal.geo.market_areas import MarketAreas
from appraisal.tables.column import Column
from appraisal.tables.groups import BLANK_GROUP, members
from appraisal.tables.inference import PLAIN, infer_column
from appraisal.tables.names import name_key
from appraisal.tables.numbers import plain_number
from appraisal.tables.table import Table
from appraisal.tables.text import compact, joined, tidy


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
        return f"Recode {self.column}: {formatting.comma_list(pairs, 4)}"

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
            return infer_column(self.column, scope.levels(node).cells(), PLAIN)
        values = scope.days(node) if kind == "date" else scope.numbers(node)
        column = Column(self.column, kind, values)
        # As in a spreadsheet, a cell that cannot be calculated shows an error, and is not blank.
        for flag in scope.take_flags(np.isnan(values)):
            if flag.severity is Severity.ERROR:
                failed = np.zeros(len(table), bool)
                failed[flag.rows] = True
                text = pc.replace_with_mask(column.text, failed, joined("#", flag.row_messages()))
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
        return infer_column(self.column, self.areas.levels(setting.scope(table)).cells(), PLAIN)


Edit: TypeAlias = Annotated[
    Correction | Fill | Recode | Computed | Areas, pydantic.Discriminator("edit")
]


def _with_cells(column: Column, rows: BoolArray, cells: TextArray) -> Column:
    """Typed afresh, since a recode can turn words into numbers."""
    if not rows.any():
        return column
    column.numbers()  # an open question about the file must not be settled by rewriting it
    text = pc.replace_with_mask(column.clean_text, rows, tidy(cells))
    kind = column.kind if column.kind == "date" else None
    return infer_column(column.name, compact(text), PLAIN, kind)


def in_order(edits: Sequence[Edit]) -> list[Edit]:
    """As recorded, except that a column is computed after every edit to its sources."""
    ranks = {
        name_key(e.column): at for at, e in enumerate(edits, 1) if isinstance(e, Computed | Areas)
    }
    return sorted(
        edits, key=lambda e: max(ranks.get(name_key(n), 0) for n in (e.column, *e.sources()))
    )


@dataclass(eq=False)
class _Step:
    """An edit, made when its column is first used, so that one that is not needed costs nothing."""

    edit: Edit
    setting: Setting
    before: Table
    needs: list["_Step"]
    replaces: "_Step | None"
    lock: "threading.RLock"  # of all the steps, since columns are loaded in threads
    made: Column | None = None

    def column(self) -> Column:
        """The steps behind it are made first, in a loop: there may be too many to recurse over."""
        waiting = [self]
        with self.lock:
            while self.made is None:
                if unmade := next((step for step in waiting[-1].needs if step.made is None), None):
                    waiting.append(unmade)
                else:
                    waiting.pop().make()
            return self.made

    def make(self) -> None:
        # A copy of the table, so that the columns which it loads are not held on to.
        self.made = self.edit.make(replace(self.before), self.setting)
        if self.replaces:
            self.replaces.made = None


def _steps(table: Table, edits: Sequence[Edit], setting: Setting) -> tuple[list[_Step], Table]:
    """Those that the table has the columns for, and the table after them."""
    steps, after, lock = [], table, threading.RLock()
    latest: dict[str, _Step] = {}
    for edit in in_order(edits):
        if all(sources := [after.find(name) or "" for name in edit.sources()]):
            name = after.find(edit.column) or edit.column
            needs = [latest[source] for source in sources if source in latest]
            steps.append(_Step(edit, setting, after, needs, latest.get(name), lock))
            latest = latest | {name: steps[-1]}
            names = after.names if name in after.names else (*after.names, name)
            after = replace(table, names=names, load=partial(_latest, table, latest))
    return steps, after


def _latest(table: Table, latest: dict[str, _Step], name: str) -> Column:
    return latest[name].column() if name in latest else table.column(name)


def cells_changed(table: Table, edits: Sequence[Edit], setting: Setting) -> list[int | None]:
    """For each edit; None where the table lacks a column that it needs."""
    counts: dict[int, int] = {}
    for step in _steps(table, edits, setting)[0]:
        before, name = replace(step.before), step.edit.column
        old = before.column(name).clean_text.fill_null("") if before.find(name) else ""
        counts[id(step.edit)] = pc.not_equal(old, step.column().clean_text.fill_null("")).true_count
    return [counts.get(id(edit)) for edit in edits]


def apply_edits(table: Table, edits: Sequence[Edit], setting: Setting) -> Table:
    return _steps(table, edits, setting)[1]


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
    flags, steps = [], _steps(table, edits, setting)[0]
    behind = [names]  # from the last step back: the columns needed after it
    for step in reversed(steps):
        behind.append(source_columns(behind[-1], [step.edit]))
    for step, needed in zip(steps, reversed(behind[:-1]), strict=True):
        edit = step.edit
        used = name_key(edit.column) in map(name_key, needed)
        if used and isinstance(edit, Fill) and _is_number(edit.value):
            column = replace(step.before).column(edit.column)
            value = f"the median for its {edit.by}" if edit.by else edit.value
            rows = np.flatnonzero(column.blank())
            flags.append(Flag(Severity.WARNING, FlagCode.FILLED, rows, column.name, value))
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
