"""Edits: stored changes to a table, which are replayed on the sales and on the parcels.

An edit's `apply` returns the column that it produces. It runs only when that column is first used.
"""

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
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity, flagged
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import find_parcel_rows, read_parcel_ids
from appraisal.formula.syntax import Call, columns_in, walk
from appraisal.geo.market_areas import MarketAreas
from appraisal.tables.column import Column
from appraisal.tables.groups import BLANK_GROUP, rows_by_level
from appraisal.tables.inference import PLAIN_LOCALE, infer_column
from appraisal.tables.names import name_key
from appraisal.tables.numbers import format_plain_number
from appraisal.tables.table import Table
from appraisal.tables.text import join_text, trim_and_encode, trim_cells


@dataclass(frozen=True)
class EditContext:
    """How to identify a table's parcels, and how to evaluate expressions on it."""

    id_expressions: Sequence[str]
    make_evaluator: Callable[[Table], Evaluator]


@dataclass(frozen=True, kw_only=True)
class CellCorrection:
    """Replaces one parcel's cell, in each of its rows that still has the old content."""

    edit: Literal["correct"] = "correct"
    column: str
    parcel: str
    old: str
    new: str
    reason: str = ""

    def describe(self) -> str:
        old, new = self.old or "blank", self.new or "blank"
        return f"Correct {self.column} of {self.parcel} from {old} to {new}"

    def input_columns(self) -> list[str]:
        return [self.column]

    def apply(self, table: Table, context: EditContext) -> Column:
        column = table.column(self.column)
        rows = find_parcel_rows(read_parcel_ids(table, context.id_expressions), [self.parcel])
        cells = column.as_written.take(rows).clean_text.fill_null("").to_pylist()
        mask = np.zeros(len(table), bool)
        mask[rows] = [cell == self.old for cell in cells]
        return _replace_cells(column, mask, pa.repeat(self.new, int(mask.sum())))


@dataclass(frozen=True, kw_only=True)
class BlankFill:
    """Fills blanks with a value, or with one for each group. The values are fixed when recorded."""

    edit: Literal["fill"] = "fill"
    column: str
    value: str  # for rows in none of the groups
    by: str | None = None
    values: dict[str, str] = field(default_factory=dict)  # for each level of `by`
    reason: str = ""

    def describe(self) -> str:
        value = f"the median for their {self.by}" if self.by else self.value
        return f"Fill the blanks in {self.column} with {value}"

    def input_columns(self) -> list[str]:
        return [self.column, self.by] if self.by else [self.column]

    def apply(self, table: Table, context: EditContext) -> Column:
        column = table.column(self.column)
        blank = column.blank()
        groups = np.full(len(table), -1)
        if self.by:
            groups = table.column(self.by).levels().positions_in(list(self.values))
        fills = pa.array([self.value, *self.values.values()])
        return _replace_cells(column, blank, fills.take(np.maximum(groups[blank] + 1, 0)))


@dataclass(frozen=True, kw_only=True)
class LevelRecode:
    """Renames, merges or blanks a column's levels."""

    edit: Literal["recode"] = "recode"
    column: str
    levels: dict[str, str]  # old to new; an empty new level is a blank
    reason: str = ""

    def describe(self) -> str:
        pairs = [f"{old} to {new or 'blank'}" for old, new in self.levels.items()]
        return f"Recode {self.column}: {formatting.comma_list(pairs, 4)}"

    def input_columns(self) -> list[str]:
        return [self.column]

    def apply(self, table: Table, context: EditContext) -> Column:
        column = table.column(self.column)
        positions = column.as_written.levels().positions_in(list(self.levels))
        cells = pa.array(list(self.levels.values()), pa.string()).take(positions[positions >= 0])
        return _replace_cells(column, positions >= 0, cells)


@dataclass(frozen=True, kw_only=True)
class ComputedColumn:
    """Adds a column from an expression."""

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

    def input_columns(self) -> list[str]:
        return columns_in(parse_expression(self.expression))

    def apply(self, table: Table, context: EditContext) -> Column:
        evaluator = context.make_evaluator(table)
        node = parse_expression(self.expression)
        kind = evaluator.kind(node)
        if kind == "text":
            return infer_column(self.column, evaluator.levels(node).cells(), PLAIN_LOCALE)
        values = evaluator.days(node) if kind == "date" else evaluator.numbers(node)
        column = Column(self.column, kind, values)
        # As in a spreadsheet, a cell that cannot be calculated shows an error, and is not blank.
        for flag in evaluator.pop_flags(np.isnan(values)):
            if flag.severity is Severity.ERROR:
                failed = flagged([flag], len(table), Severity.ERROR)
                errors = join_text("#", flag.row_messages())
                text = pc.replace_with_mask(column.text, failed, errors)
                column = Column(self.column, kind, np.where(failed, np.nan, column.values), text)
        return column


@dataclass(frozen=True, kw_only=True)
class MarketAreaColumn:
    """Adds a column of each row's market area, found from its coordinates."""

    edit: Literal["areas"] = "areas"
    column: str
    areas: MarketAreas
    reason: str = ""

    def describe(self) -> str:
        return f"Draw {self.column} from the coordinates: {len(self.areas.names)} areas"

    def input_columns(self) -> list[str]:
        return [name for node in self.areas.plane.nodes for name in columns_in(node)]

    def apply(self, table: Table, context: EditContext) -> Column:
        levels = self.areas.levels(context.make_evaluator(table))
        return infer_column(self.column, levels.cells(), PLAIN_LOCALE)


NewColumnEdit: TypeAlias = ComputedColumn | MarketAreaColumn
Edit: TypeAlias = Annotated[
    CellCorrection | BlankFill | LevelRecode | NewColumnEdit, pydantic.Discriminator("edit")
]


def _replace_cells(column: Column, mask: BoolArray, cells: TextArray) -> Column:
    """Replace the masked cells, and infer the type again, since words may have become numbers.

    A new cell is taken at its word, even if the dictionary would call it unknown.
    """
    if not mask.any():
        return column
    column.numbers()  # raises if the column's format is ambiguous, which rewriting it would hide
    text = pc.replace_with_mask(column.as_written.clean_text, mask, trim_cells(cells))
    is_numbered_code = column.kind == "text" and np.isfinite(column.values[~column.missing()]).all()
    has_unknown_words = column.kind == "number" and column.original is not None
    keeps_kind = column.kind == "date" or is_numbered_code or has_unknown_words
    kind = column.kind if keeps_kind else None
    edited = infer_column(column.name, trim_and_encode(text), PLAIN_LOCALE, kind)
    return edited.with_unknown(column.unknown() & ~mask)


def median_fill(table: Table, name: str, by: str | None, reason: str = "") -> BlankFill:
    """Return an edit that fills a column's blanks with its median, within each level of `by`."""
    column = table.column(name)
    numbers = column.numbers()
    if column.kind != "number" or np.isnan(numbers).all():
        raise AppraisalError(f"{column.name} has no numbers to take a median of. Type a value.")
    medians = {
        level: format_plain_number(float(np.nanmedian(numbers[rows])))
        for level, rows in (rows_by_level(table.column(by).levels()) if by else ())
        if level != BLANK_GROUP and np.isfinite(numbers[rows]).any()
    }
    overall = format_plain_number(float(np.nanmedian(numbers)))
    return BlankFill(column=column.name, value=overall, by=by, values=medians, reason=reason)


def order_edits(edits: Sequence[Edit]) -> list[Edit]:
    """Return the edits as recorded, except that a column is computed after edits to its inputs."""
    ranks = {
        name_key(edit.column): rank
        for rank, edit in enumerate(edits, 1)
        if isinstance(edit, NewColumnEdit)
    }

    def edit_rank(edit: Edit) -> int:
        return max(ranks.get(name_key(name), 0) for name in (edit.column, *edit.input_columns()))

    return sorted(edits, key=edit_rank)


@dataclass(eq=False)
class _Replay:
    """An edit in the dependency graph, with its result once that has been asked for."""

    edit: Edit
    context: EditContext
    table: Table  # as it is before this edit
    dependencies: list["_Replay"]
    previous: "_Replay | None"  # the last edit of the same column
    lock: "threading.RLock"  # shared by all the edits, since columns are loaded in threads
    result: Column | None = None

    def column(self) -> Column:
        """Return the result. Dependencies run from a stack: they may be too deep for recursion."""
        stack = [self]
        with self.lock:
            while self.result is None:
                pending = [step for step in stack[-1].dependencies if step.result is None]
                if pending:
                    stack.append(pending[0])
                else:
                    stack.pop().run()
            return self.result

    def run(self) -> None:
        # The table is copied, and the previous result dropped, so that no column is held in memory.
        self.result = self.edit.apply(replace(self.table), self.context)
        if self.previous:
            self.previous.result = None


def _plan(table: Table, edits: Sequence[Edit], context: EditContext) -> tuple[list[_Replay], Table]:
    """Return the edits whose input columns the table has, and the table after them."""
    steps = []
    edited = table
    lock = threading.RLock()
    latest: dict[str, _Replay] = {}  # the last edit of each column
    for edit in order_edits(edits):
        inputs = [edited.find(name) or "" for name in edit.input_columns()]
        if all(inputs):
            name = edited.find(edit.column) or edit.column
            dependencies = [latest[source] for source in inputs if source in latest]
            steps.append(_Replay(edit, context, edited, dependencies, latest.get(name), lock))
            latest = latest | {name: steps[-1]}  # a copy, since earlier tables hold the old one
            names = edited.names if name in edited.names else (*edited.names, name)
            edited = replace(table, names=names, load=partial(_load_column, table, latest))
    return steps, edited


def _load_column(table: Table, latest: dict[str, _Replay], name: str) -> Column:
    return latest[name].column() if name in latest else table.column(name)


def apply_edits(table: Table, edits: Sequence[Edit], context: EditContext) -> Table:
    """Return the edited table. An edit is skipped if the table lacks one of its input columns."""
    return _plan(table, edits, context)[1]


def count_changed_cells(
    table: Table, edits: Sequence[Edit], context: EditContext
) -> list[int | None]:
    """Return how many cells each edit changes, or None for one that is skipped."""
    counts: dict[int, int] = {}
    for step in _plan(table, edits, context)[0]:
        before = replace(step.table)
        name = step.edit.column
        old = _written_cells(before.column(name)) if before.find(name) else ""
        counts[id(step.edit)] = pc.not_equal(old, _written_cells(step.column())).true_count
    return [counts.get(id(edit)) for edit in edits]


def _written_cells(column: Column) -> TextArray:
    return column.as_written.clean_text.fill_null("")


def source_columns(names: Sequence[str], edits: Sequence[Edit]) -> list[str]:
    """Return the columns that a file must have for the edited table to have the named ones."""
    needed = {name_key(name): name for name in names}
    for edit in reversed(order_edits(edits)):
        if name_key(edit.column) in needed:
            if isinstance(edit, NewColumnEdit):
                del needed[name_key(edit.column)]
            needed |= {name_key(name): name for name in edit.input_columns()}
    return list(needed.values())


def flag_filled_blanks(
    table: Table, edits: Sequence[Edit], context: EditContext, names: Sequence[str]
) -> list[Flag]:
    """Warn of the rows where the named columns depend on a blank that was filled with a number."""
    flags: list[Flag] = []
    for step in reversed(_plan(table, edits, context)[0]):
        edit = step.edit
        is_used = name_key(edit.column) in map(name_key, names)
        if is_used and isinstance(edit, BlankFill) and _is_number(edit.value):
            column = replace(step.table).column(edit.column)
            value = f"the median for its {edit.by}" if edit.by else edit.value
            rows = np.flatnonzero(column.blank())
            flags.insert(0, Flag(Severity.WARNING, FlagCode.FILLED, rows, column.name, value))
        names = source_columns(names, [edit])
    return flags


def _is_number(text: str) -> bool:
    return bool(np.isfinite(infer_column("", pa.array([text]), PLAIN_LOCALE, "number").values[0]))
