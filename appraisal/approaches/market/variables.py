"""What a table is looked up by: a number among knots, or a level."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
from scipy import sparse

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import parse_expression
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Name, Node
from appraisal.formula.terms import OUTSIDE
from appraisal.tables.levels import BLANK, TRUTHS, UNKNOWN, Levels, fold
from appraisal.tables.text import joined

Role: TypeAlias = Literal["property", "neighbourhood", "area", "time", "price level", "subtotal"]
# With this share of the sales blank, a blank is how the office writes "none".
_USUAL_BLANK = {"levels": 0.02, "numbers": 0.25}
FEWEST_BLANKS = 10


@dataclass(frozen=True)
class Position:
    """Each row as a blend of a table's slots."""

    slots: IntArray  # a line for each slot of the blend, a column for each row
    shares: FloatArray

    def look(self, values: Any) -> Any:
        """The slots are the last axis of `values`."""
        values = np.asarray(values)
        if values.ndim > 1:
            starts = np.arange(0, self.slots.size + 1, len(self.slots))
            shares = self.shares.T.astype(values.dtype).ravel()
            blends = sparse.csr_array(
                (shares, self.slots.T.ravel(), starts), (len(starts) - 1, values.shape[1])
            )
            return (blends @ values.T).T
        return np.einsum("ij,ij->j", values.take(self.slots), self.shares)

    def look_with(self, other: "Position", grid: FloatArray) -> FloatArray:
        corners = grid.take(self.slots[:, None] * grid.shape[1] + other.slots)
        total: FloatArray = np.einsum("ijk,ik,jk->k", corners, self.shares, other.shares)
        return total

    def take(self, rows: IntArray) -> "Position":
        return Position(self.slots.take(rows, axis=1), self.shares.take(rows, axis=1))

    def totals(self, slots: int, values: FloatArray | float = 1) -> FloatArray:
        shares = (self.shares * values).ravel()
        return np.bincount(self.slots.ravel(), shares, slots).astype(np.float64)


@dataclass(frozen=True)
class Variable:
    """Its slots are its knots or levels, then one for a blank and one for a level with no sales."""

    title: str
    role: Role
    text: str = ""  # the expression; none where the model works it out
    knots: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()  # with knots, the grade at each of them
    scale: dict[str, float] = field(default_factory=dict)  # each grade's rank
    sales: tuple[float, ...] = ()
    typical: int = 0
    yes_or_no: bool = False
    blank_is_priced: bool = True  # or else too few sales speak for it, and it counts as average
    direction: int = 0  # 1 if it may only rise, −1 if it may only fall

    def __post_init__(self) -> None:
        if (
            not np.all(np.diff(self.knots) > 0)
            or (self.knots and self.levels and len(self.knots) != len(self.levels))
            or len(self.sales) not in (0, self.size)
            or not 0 <= self.typical < self.size
        ):
            raise ValueError("the table's slots do not match")

    @property
    def blank(self) -> int:
        return len(self.knots or self.levels)

    @property
    def size(self) -> int:
        return self.blank + 2

    @cached_property
    def node(self) -> Node:
        return parse_expression(self.text)

    @property
    def blank_is_usual(self) -> bool:
        share = _USUAL_BLANK["levels" if self.levels else "numbers"]
        return self.sales[self.blank] >= max(share * sum(self.sales), FEWEST_BLANKS)

    @property
    def slot_names(self) -> tuple[str, ...]:
        worked = self.role in ("price level", "subtotal")
        knots = [
            f"{np.exp(knot):.4f}" if worked else formatting.quantity(knot) for knot in self.knots
        ]
        knots = ["Yes" if knot else "No" for knot in self.knots] if self.yes_or_no else knots
        return (*(self.levels or knots), "(blank)", "(no sales)")

    @property
    def slot_values(self) -> FloatArray:
        return np.array([*self.knots, 0, 0])

    @property
    def shown_slots(self) -> list[int]:
        return [*range(self.blank), *[self.blank] * bool(self.sales[self.blank])]

    def counted(self, position: Position) -> "Variable":
        return replace(self, sales=tuple(position.totals(self.size).round(2).tolist()))

    def among_knots(self, numbers: FloatArray) -> Position:
        """Beyond the first or last knot, a table stays level."""
        steps = np.interp(numbers, self.knots, np.arange(len(self.knots)))
        steps[np.isnan(numbers)] = self.blank
        low = steps.astype(np.intp)
        return Position(np.array([low, low + 1]), np.array([1 - (steps - low), steps - low]))

    def among_levels(self, levels: Levels) -> Position:
        if not self.knots:
            at = levels.positions_in(self.levels)
            slots = np.where(at == BLANK, self.blank, np.where(at == UNKNOWN, self.blank + 1, at))
            return Position(slots[None], np.ones((1, len(slots))))
        return self.among_knots(ranks_of(levels, self.scale))

    def read(self, scope: Scope) -> "Reading":
        if self.knots and not self.levels:
            numbers = scope.numbers(self.node)
            flags = self._about_blanks(scope, np.isnan(numbers))
            beyond = np.nan_to_num(np.abs(numbers - np.clip(numbers, *self.span)))
            flags += self._extrapolation(scope, beyond > 0)
            if len(self.knots) > 8 and self.knots[-1] > (far := 2 * self.knots[-2]) > 0:
                extreme = np.flatnonzero((numbers > far) & (beyond == 0))
                flags.append(Flag(Severity.WARNING, FlagCode.EXTREME, extreme, self.title))
            return Reading(self.among_knots(numbers), flags, numbers, None, beyond)
        levels = scope.levels(self.node)
        return self.of_levels(levels, self._about_blanks(scope, levels.codes == BLANK))

    def of_levels(self, levels: Levels, flags: list[Flag]) -> "Reading":
        known = [*self.levels, *(name for name, rank in self.scale.items() if rank != rank)]
        if self.knots:
            known += [name for name, rank in self.scale.items() if rank in self.knots]
        rows = np.flatnonzero(levels.positions_in(list(dict.fromkeys(known))) == UNKNOWN)
        position = self.among_levels(levels)
        found = pa.array(levels.labels, pa.string()).take(levels.codes[rows])
        ranked = (position.slots[0, rows] < self.blank).astype(np.int8)
        so = pa.array(["counts as an average one", "is placed by its rank"]).take(ranked)
        details = joined(f'{self.title} "', found, '" has no sales in this model, and ', so)
        unknown = Flag(Severity.WARNING, FlagCode.UNKNOWN_LEVEL, rows, self.title, details=details)
        return Reading(position, [*flags, unknown], None, levels, None)

    @property
    def span(self) -> tuple[float, float]:
        return self.knots[0], self.knots[-1]

    def _about_blanks(self, scope: Scope, missing: BoolArray) -> list[Flag]:
        """A missing fact stops no value: the table has a line for it."""
        return [
            replace(flag, severity=Severity.WARNING)
            for flag in scope.take_flags(missing)
            if flag.severity is not Severity.MISSING or not self.blank_is_usual
        ]

    def _extrapolation(self, scope: Scope, beyond: BoolArray) -> list[Flag]:
        if not len(rows := np.flatnonzero(beyond)):
            return []
        if self.role == "time":
            return [Flag(Severity.WARNING, FlagCode.BEYOND_TIME_INDEX, rows)]
        span = " to ".join(map(formatting.quantity, self.span))
        link = ", " if isinstance(self.node, Name) else f", which puts {self.title} "
        details = joined(scope.contents(self.node, rows), f"{link}{OUTSIDE} of {span}")
        return [Flag(Severity.WARNING, FlagCode.OUT_OF_RANGE, rows, self.title, span, details)]


@dataclass(frozen=True)
class Reading:
    position: Position
    flags: list[Flag]
    numbers: FloatArray | None
    levels: Levels | None
    beyond: FloatArray | None  # how far outside the knots


def ranks_of(levels: Levels, scale: dict[str, float]) -> FloatArray:
    """A scale of numbers also places the numbers that it lacks."""
    at = Levels(np.arange(len(levels.labels)), levels.labels).positions_in(list(scale))
    ranks = list(scale.values())
    numbered = all(number_within(name) == rank for name, rank in scale.items() if rank == rank)
    found = [
        ranks[slot] if slot >= 0 else number_within(name) if numbered else np.nan
        for slot, name in zip(at, levels.labels, strict=True)
    ]
    return np.array([*found, np.nan])[levels.codes]


def number_within(label: str) -> float:
    """From a label such as 3, 03, "3 - Average" or "Grade 3"."""
    found = re.fullmatch(r"(?:[A-Za-z]+ ?)?(-?\d+(?:\.\d+)?)(?:\D*)", label)
    return float(found[1]) if found else np.nan


def knot_in(typed: str) -> float:
    return TRUTHS.get(fold(typed), number_in(typed.replace(",", "").replace(formatting.MINUS, "-")))


def number_in(label: str) -> float:
    return float(label) if label.removeprefix("-").replace(".", "", 1).isdecimal() else np.nan
