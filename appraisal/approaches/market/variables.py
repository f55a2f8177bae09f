"""The variables that a market model's tables are looked up by.

A table has an effect for each slot of its variable. The slots are the knots of a linear spline or
the levels of a category, then one for a blank, then one for a level that had no sales.
"""

import re
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.labels import label_level, label_term, label_with_unit
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Name, Node, node_label
from appraisal.formula.terms import OUTSIDE_RANGE
from appraisal.serialization import stored_as
from appraisal.tables.levels import BLANK_CODE, BOOLEAN_WORDS, UNKNOWN_CODE, Levels, normalize_label
from appraisal.tables.text import join_text

MIN_BLANK_SALES = 10  # to estimate an effect for a blank


class TableRole(StrEnum):
    """What a table accounts for. Model files store these values."""

    PROPERTY = "property"
    NEIGHBORHOOD = "neighbourhood"
    AREA = "area"  # a market area that the model drew
    TIME = "time"
    PRICE_LEVEL = "price level"  # looked up by the sum of the location effects
    SUBTOTAL = "subtotal"  # looked up by the sum of the property and two-way effects


LOCATION_ROLES = (TableRole.NEIGHBORHOOD, TableRole.AREA)
DERIVED_FROM = {TableRole.PRICE_LEVEL: LOCATION_ROLES, TableRole.SUBTOTAL: (TableRole.PROPERTY,)}


@dataclass(frozen=True)
class SlotWeights:
    """A sparse interpolation matrix: row i is Σ_k weights[k, i] × the value at slots[k, i]."""

    slots: IntArray
    weights: FloatArray

    def interpolate(self, values: Any) -> Any:
        """Return each row's weighted average of `values`, whose last axis is the slots."""
        values = np.asarray(values)
        if values.ndim == 1:
            return np.einsum("ij,ij->j", values.take(self.slots), self.weights)
        row_starts = np.arange(0, self.slots.size + 1, len(self.slots))
        weights = self.weights.T.astype(values.dtype).ravel()
        shape = (len(row_starts) - 1, values.shape[1])
        return (sparse.csr_array((weights, self.slots.T.ravel(), row_starts), shape) @ values.T).T

    def interpolate_grid(self, other: Self, grid: FloatArray) -> FloatArray:
        """Interpolate bilinearly in a grid of these slots by `other`'s."""
        corners = grid.take(self.slots[:, None] * grid.shape[1] + other.slots)
        return np.asarray(np.einsum("ijk,ik,jk->k", corners, self.weights, other.weights))

    def take(self, rows: IntArray) -> "SlotWeights":
        return SlotWeights(self.slots.take(rows, axis=1), self.weights.take(rows, axis=1))

    def sum_by_slot(self, n_slots: int, values: FloatArray | float = 1) -> FloatArray:
        weighted = (self.weights * values).ravel()
        return np.bincount(self.slots.ravel(), weighted, n_slots).astype(np.float64)


@dataclass(frozen=True)
class TableLookup:
    """One variable's values for some parcels, and where they fall in its table."""

    slot_weights: SlotWeights
    flags: list[Flag]
    numbers: FloatArray | None = None
    levels: Levels | None = None
    extrapolation: FloatArray | None = None  # the distance beyond the first or last knot


@dataclass(frozen=True)
class TableVariable:
    """A number has knots, a category has levels, and a grade has a level at each knot."""

    title: str
    role: TableRole
    expression: Annotated[str, stored_as("text")] = ""  # empty if the model derives the variable
    knots: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    scale: dict[str, float] = field(default_factory=dict)  # each grade's rank; NaN for "none"
    # By slot. A sale between two knots is split between them.
    sale_counts: Annotated[tuple[float, ...], stored_as("sales")] = ()
    typical_slot: Annotated[int, stored_as("typical")] = 0  # the reference, whose effect is 0
    is_boolean: Annotated[bool, stored_as("yes_or_no")] = False
    # If false, too few sales have a blank to estimate its effect, and it counts as average.
    blank_is_fitted: Annotated[bool, stored_as("blank_is_priced")] = True
    direction: int = 0  # 1 if the effect may only rise, −1 if it may only fall

    def __post_init__(self) -> None:
        if (
            not np.all(np.diff(self.knots) > 0)
            or (self.knots and self.levels and len(self.knots) != len(self.levels))
            or len(self.sale_counts) not in (0, self.size)
            or not 0 <= self.typical_slot < self.size
        ):
            raise ValueError("the table's slots do not match")

    @property
    def blank_slot(self) -> int:
        return len(self.knots or self.levels)

    @property
    def size(self) -> int:
        return self.blank_slot + 2

    @cached_property
    def node(self) -> Node:
        return parse_expression(self.expression)

    def label(self, dictionary: DataDictionary, with_unit: bool = False) -> str:
        """Return its title with labels. One that the model made up, such as "Time", stays."""
        if not self.expression or self.title != node_label(self.node):
            return self.title
        return (label_with_unit if with_unit else label_term)(self.title, dictionary)

    def labeled(self, dictionary: DataDictionary) -> "TableVariable":
        """Return a copy for display only, with the labels of its column and levels."""
        levels = tuple(label_level(self.title, level, dictionary) for level in self.levels)
        return replace(self, title=self.label(dictionary, with_unit=True), levels=levels)

    @property
    def is_continuous(self) -> bool:
        """Whether it is a measurement, such as an area, and not a count or a grade."""
        return not self.levels and len(self.knots) > 8

    @property
    def blank_is_common(self) -> bool:
        """Whether so many sales are blank that a blank must be how the office writes "none"."""
        min_sales = (0.02 if self.levels else 0.25) * sum(self.sale_counts)
        return self.sale_counts[self.blank_slot] >= max(min_sales, MIN_BLANK_SALES)

    @property
    def slot_names(self) -> tuple[str, ...]:
        if self.is_boolean:
            knot_names = ["Yes" if knot else "No" for knot in self.knots]
        elif self.role in DERIVED_FROM:
            knot_names = [f"{np.exp(knot):.4f}" for knot in self.knots]
        else:
            knot_names = [formatting.quantity(knot) for knot in self.knots]
        return (*(self.levels or knot_names), "(blank)", "(no sales)")

    @property
    def slot_values(self) -> FloatArray:
        return np.array([*self.knots, 0, 0])

    @property
    def displayed_slots(self) -> range:
        """The knots or levels, and the blank if any sale had one."""
        return range(self.blank_slot + 1 if self.sale_counts[self.blank_slot] else self.blank_slot)

    def locate_numbers(self, numbers: FloatArray) -> SlotWeights:
        """Place each number between two knots. A table is flat beyond its first and last."""
        positions = np.interp(numbers, self.knots, np.arange(len(self.knots)))
        positions[np.isnan(numbers)] = self.blank_slot
        below = positions.astype(np.intp)
        fraction = positions - below
        return SlotWeights(np.array([below, below + 1]), np.array([1 - fraction, fraction]))

    def locate_levels(self, levels: Levels) -> SlotWeights:
        """Place each level in its slot, or each grade by its rank."""
        if self.knots:
            return self.locate_numbers(rank_levels(levels, self.scale))
        slots = levels.positions_in(self.levels)
        slots = np.where(slots == UNKNOWN_CODE, self.blank_slot + 1, slots)
        slots = np.where(slots == BLANK_CODE, self.blank_slot, slots)
        return SlotWeights(slots[None], np.ones((1, len(slots))))

    def look_up(self, evaluator: Evaluator) -> TableLookup:
        """Evaluate the variable for every row, and flag values unlike those of the sales."""
        if self.levels or not self.knots:
            levels = evaluator.levels(self.node)
            flags = self._blank_flags(evaluator, levels.codes == BLANK_CODE)
            return self.look_up_levels(levels, flags)
        numbers = evaluator.numbers(self.node)
        flags = self._blank_flags(evaluator, np.isnan(numbers))
        clipped = np.clip(numbers, self.knots[0], self.knots[-1])
        extrapolation = np.nan_to_num(np.abs(numbers - clipped))
        if extrapolation.any():
            flags.append(self._extrapolation_flag(evaluator, np.flatnonzero(extrapolation)))
        # The last knot is the largest sale, and the one before it is above nearly all the others.
        if self.is_continuous and self.knots[-1] > 2 * self.knots[-2] > 0:
            extreme = np.flatnonzero((numbers > 2 * self.knots[-2]) & (extrapolation == 0))
            flags.append(Flag(Severity.WARNING, FlagCode.EXTREME, extreme, self.title))
        return TableLookup(self.locate_numbers(numbers), flags, numbers, None, extrapolation)

    def look_up_levels(self, levels: Levels, flags: list[Flag]) -> TableLookup:
        """Place the levels, and add a flag for those that had no sales."""
        known = [*self.levels]
        known += [name for name, rank in self.scale.items() if np.isnan(rank) or rank in self.knots]
        rows = np.flatnonzero(levels.positions_in(list(dict.fromkeys(known))) == UNKNOWN_CODE)
        slot_weights = self.locate_levels(levels)
        labels = pa.array(levels.labels, pa.string()).take(levels.codes[rows])
        has_rank = (slot_weights.slots[0, rows] < self.blank_slot).astype(np.int8)
        outcomes = pa.array(["counts as an average one", "is placed by its rank"]).take(has_rank)
        subject = f'{self.title} "'
        details = join_text(subject, labels, '" has no sales in this model, and ', outcomes)
        unknown = Flag(Severity.WARNING, FlagCode.UNKNOWN_LEVEL, rows, self.title, details=details)
        return TableLookup(slot_weights, [*flags, unknown], levels=levels)

    def _blank_flags(self, evaluator: Evaluator, missing: BoolArray) -> list[Flag]:
        """Return warnings only: the table has a slot for a blank, so the row still gets a value."""
        return [
            replace(flag, severity=Severity.WARNING)
            for flag in evaluator.pop_flags(missing)
            if flag.severity is not Severity.MISSING or not self.blank_is_common
        ]

    def _extrapolation_flag(self, evaluator: Evaluator, rows: IntArray) -> Flag:
        if self.role is TableRole.TIME:
            return Flag(Severity.WARNING, FlagCode.BEYOND_TIME_INDEX, rows)
        span = f"{formatting.quantity(self.knots[0])} to {formatting.quantity(self.knots[-1])}"
        link = ", " if isinstance(self.node, Name) else f", which puts {self.title} "
        cells = evaluator.describe_cells(self.node, rows)
        details = join_text(cells, f"{link}{OUTSIDE_RANGE} of {span}")
        return Flag(Severity.WARNING, FlagCode.OUT_OF_RANGE, rows, self.title, span, details)


def rank_levels(levels: Levels, scale: dict[str, float]) -> FloatArray:
    """Return each row's rank, or NaN. A numbered scale also ranks the numbers that it lacks."""
    positions = Levels(np.arange(len(levels.labels)), levels.labels).positions_in(list(scale))
    ranks = np.append(list(scale.values()), np.nan)[np.where(positions >= 0, positions, -1)]
    if all(grade_number(name) == rank for name, rank in scale.items() if not np.isnan(rank)):
        ranks = np.where(positions >= 0, ranks, [grade_number(name) for name in levels.labels])
    return np.append(ranks, np.nan)[levels.codes]


def grade_number(label: str) -> float:
    """Return the number in a label such as 3, 03, "3 - Average" or "Grade 3", or NaN."""
    match = re.fullmatch(r"(?:[A-Za-z]+ ?)?(-?\d+(?:\.\d+)?)(?:\D*)", label)
    return float(match[1]) if match else np.nan


def parse_knot(text: str) -> float:
    """Return the knot that a user typed, such as "2,000" or "Yes", or NaN."""
    number = parse_float(text.replace(",", "").replace(formatting.MINUS, "-"))
    return BOOLEAN_WORDS.get(normalize_label(text), number)


def parse_float(text: str) -> float:
    """Return the value of a plain decimal number, or NaN for any other text."""
    return float(text) if text.removeprefix("-").replace(".", "", 1).isdecimal() else np.nan
