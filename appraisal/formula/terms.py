"""Terms. Each gives a row a quantity and a slot; its amount is the slot's rate × the quantity."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import WHOLE_TERMS, check_calls, constant_of, rising_numbers
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Name, Node, columns_in, label, parse, show
from appraisal.formula.term_options import Part
from appraisal.tables.levels import BLANK, UNKNOWN, Levels
from appraisal.tables.names import suggests
from appraisal.tables.text import joined

MAX_LEVELS = 5_000
OTHER = "(other)"
OUTSIDE = "outside the sales' range"


@dataclass(frozen=True)
class Shape:
    """A term as written: a quantity, a category, or a rate for a quantity by a category."""

    quantity: Node | None
    by: Node | None = None
    base: str | None = None
    merge: int = 0  # levels with fewer sales are merged
    bend: Literal["curve", "power"] | None = None  # a shape that the sales are to settle
    knots: tuple[float, ...] = ()

    @property
    def label(self) -> str:
        return " by ".join(label(node) for node in self.nodes)

    @property
    def nodes(self) -> list[Node]:
        return [node for node in (self.quantity, self.by) if node is not None]


@lru_cache(maxsize=1024)
def parse_term(text: str) -> Shape:
    node = parse(text)
    options = dict(node.options) if isinstance(node, Call) else {}
    merge = constant_of(options["merge"]) if "merge" in options else "0"
    base = options.get("base")
    level = base and (base.name if isinstance(base, Name) else constant_of(base))
    match node:
        case Call(name) if name in WHOLE_TERMS and (
            not re.fullmatch(r"\d{1,9}", merge) or level == ""
        ):
            raise AppraisalError(f'"{show(node)}" should read like {WHOLE_TERMS[name]}.')
        case Call("category", (by,)) if options.keys() <= {"base", "merge"}:
            shape = Shape(None, by, level or None, int(merge))
        case Call("rate", (quantity,)) if {"by"} <= options.keys() <= {"by", "merge"}:
            shape = Shape(quantity, options["by"], merge=int(merge))
        case Call("rate", (quantity, by), ()):
            shape = Shape(quantity, by)
        case Call("curve", (quantity, *knots), ()):
            shape = Shape(quantity, bend="curve", knots=rising_numbers(node, knots))
        case Call("power", (quantity,), ()):
            shape = Shape(quantity, bend="power")
        case Call(name) if name in WHOLE_TERMS:
            raise AppraisalError(f'"{show(node)}" should read like {WHOLE_TERMS[name]}.')
        case Call("bands"):
            shape = Shape(None, node)
        case _:
            shape = Shape(node)
    for part in shape.nodes:
        check_calls(part)
    return shape


@dataclass(frozen=True)
class Reading:
    """A term's raw material in each row of a table."""

    quantity: FloatArray
    levels: Levels | None
    flags: list[Flag]

    def among(self, chosen: BoolArray) -> "Reading":
        levels = self.levels and Levels.from_spellings(
            self.levels.codes[chosen], self.levels.labels
        )
        return Reading(self.quantity[chosen], levels, [])


def read_term(shape: Shape, scope: Scope) -> Reading:
    quantity = scope.numbers(shape.quantity) if shape.quantity else ones(len(scope.table))
    levels = scope.levels(shape.by) if shape.by else None
    missing = np.isnan(quantity) | (levels.codes == BLANK if levels else False)
    return Reading(quantity, levels, scope.take_flags(missing))


def ones(rows: int) -> FloatArray:
    return np.broadcast_to(1.0, rows)


@dataclass(frozen=True)
class Placement:
    """Each row's slot and quantity. A row with no result has slot 0 and a NaN quantity."""

    slot: IntArray | None  # None for a plain term, which has one slot
    quantity: FloatArray

    def take(self, rows: IntArray | slice) -> "Placement":
        return Placement(None if self.slot is None else self.slot[rows], self.quantity[rows])

    def pick(self, values: FloatArray) -> FloatArray:
        """Each row's own of the values, which start at this term's first slot."""
        return (
            np.broadcast_to(values[0], len(self.quantity))
            if self.slot is None
            else values[self.slot]
        )

    def totals(self, weights: FloatArray | BoolArray, slots: int) -> FloatArray:
        """The weights, added up within each slot."""
        if self.slot is None:
            return np.array([np.sum(weights)], np.float64)
        return np.bincount(self.slot, weights, slots).astype(np.float64)


@dataclass(frozen=True)
class Term:
    """A term with all that the sales taught about it, apart from its rates."""

    text: str
    title: str
    levels: tuple[str, ...]  # one for each slot; empty for a plain term, which has one slot
    sales: tuple[int, ...]  # in each slot, those with a quantity other than zero
    base: int | None  # the slot whose rate is zero
    least: float
    most: float
    binary: bool
    merged: dict[str, int] = field(default_factory=dict)  # thin levels, and the slots they joined
    source: int = 0  # the specification's term that it comes from; a curve makes several
    part: Part | None = None
    centre: float = 0  # in a hybrid, the quantity at which a factor is 1
    fixed: dict[int, float] = field(default_factory=dict)  # rates set by the appraiser, by slot

    @cached_property
    def shape(self) -> Shape:
        return parse_term(self.text)

    @property
    def is_log(self) -> bool:
        return isinstance(self.shape.quantity, Call) and self.shape.quantity.function == "ln"

    @property
    def level_names(self) -> tuple[str, ...]:
        """With the levels that were merged into each."""
        joiners = [
            [old for old, to in self.merged.items() if to == at] for at in range(len(self.levels))
        ]
        return (
            tuple(
                f"{level} with {formatting.comma_list(others, 3)}"
                if others and level != OTHER
                else level
                for level, others in zip(self.levels, joiners, strict=True)
            )
            if self.merged
            else self.levels
        )

    @property
    def slot_names(self) -> list[str]:
        quantity, by = self.shape.quantity, self.shape.by
        if by is None:
            return [self.title]
        names = [f"{_category_name(by)} = {level}" for level in self.level_names]
        return [f"{label(quantity)} × ({name})" for name in names] if quantity else names

    def slots_of(self, levels: Levels) -> IntArray:
        positions = levels.positions_in([*self.levels, *self.merged])
        return np.array([*range(len(self.levels)), *self.merged.values(), UNKNOWN, BLANK])[
            positions
        ]

    def place(self, reading: Reading) -> Placement:
        if reading.levels is None:
            return Placement(None, reading.quantity)
        slot = self.slots_of(reading.levels)
        # A slot can be without sales in one fold of a cross-validation.
        empty = np.array([not n and at not in self.fixed for at, n in enumerate(self.sales)])
        unknown = (slot < 0) | (empty[np.maximum(slot, 0)] & (reading.quantity != 0))
        quantity = (
            np.where(unknown, np.nan, reading.quantity) if unknown.any() else reading.quantity
        )
        return Placement(np.maximum(slot, 0), quantity)

    def apply(self, scope: Scope) -> tuple[Placement, list[Flag]]:
        """Place new rows, and flag those that lie outside what the sales showed."""
        reading = read_term(self.shape, scope)
        placed = self.place(reading)
        unseen, beyond = self._unseen_levels(reading, placed), self._extrapolation(reading, scope)
        return placed, [*reading.flags, *unseen, *beyond]

    def _unseen_levels(self, reading: Reading, placed: Placement) -> list[Flag]:
        if reading.levels is None or self.shape.by is None:
            return []
        given = (reading.levels.codes != BLANK) & ~np.isnan(reading.quantity)
        if not len(rows := np.flatnonzero(given & np.isnan(placed.quantity))):
            return []
        name = _category_name(self.shape.by)
        found = pa.array(reading.levels.labels).take(reading.levels.codes[rows])
        details = joined(f'{name} "', found, '" has no sales in this model')
        return [Flag(Severity.ERROR, FlagCode.UNKNOWN_LEVEL, rows, name, details=details)]

    def _extrapolation(self, reading: Reading, scope: Scope) -> list[Flag]:
        node = self.shape.quantity
        rows = np.flatnonzero((reading.quantity < self.least) | (reading.quantity > self.most))
        if (
            node is None
            or not len(rows)
            or not columns_in(node)
            or (self.fixed and not self.levels)
        ):
            return []
        span = f"{formatting.quantity(self.least)} to {formatting.quantity(self.most)}"
        name = label(node) if self.levels else self.title
        link = ", " if isinstance(node, Name) else f", which puts {name} "
        details = joined(scope.contents(node, rows), f"{link}{OUTSIDE} of {span}")
        return [Flag(Severity.WARNING, FlagCode.OUT_OF_RANGE, rows, name, span, details)]


def _category_name(node: Node) -> str:
    banded = isinstance(node, Call) and node.function == "bands"
    return f"{label(node.arguments[0])} band" if isinstance(node, Call) and banded else label(node)


def learn_term(text: str, reading: Reading, extra_levels: tuple[str, ...] = ()) -> Term:
    """From a reading of the sales in use. Extra levels are those that the appraiser has priced."""
    shape = parse_term(text)
    present = reading.quantity != 0
    counts, base = {"": int(present.sum())}, None
    merged: dict[str, str] = {}
    if reading.levels is not None:
        if len(reading.levels.labels) > MAX_LEVELS:
            raise AppraisalError(
                f"{shape.label} has {len(reading.levels.labels):,} levels, and the limit is "
                f"{MAX_LEVELS:,}. Group its levels, or use another column."
            )
        found = list(reading.levels.counts())
        sales = np.bincount(reading.levels.positions_in(found)[present], minlength=len(found))
        counts = dict(zip(found, sales.tolist(), strict=True))
        counts |= {level: 0 for level in extra_levels if slot_of(level, found) < 0}
        counts, merged = _merge_thin(
            counts, shape.merge, extra_levels, not suggests(shape.label, "code")
        )
    levels = tuple(counts) if reading.levels else ()
    slots = {old: levels.index(new) for old, new in merged.items()}
    if reading.levels and shape.quantity is None:
        priced = {slot_of(level, levels) for level in extra_levels}
        base = int(np.argmax([n * (at not in priced) for at, n in enumerate(counts.values())]))
        base = base if shape.base is None else _base_slot(shape, levels, slots)
    return Term(
        text=show(parse(text)),
        title=shape.label if shape.quantity or not shape.by else _category_name(shape.by),
        levels=levels,
        sales=tuple(counts.values()),
        base=base,
        least=float(reading.quantity.min()),
        most=float(reading.quantity.max()),
        binary=bool(np.all((reading.quantity == 1) | ~present)),
        merged=slots,
    )


def _merge_thin(
    counts: dict[str, int], fewest: int, spared: tuple[str, ...], graded: bool
) -> tuple[dict[str, int], dict[str, str]]:
    """A thin grade joins the nearest. Thin words and codes join one another, or the commonest."""
    thin = [level for level, n in counts.items() if n < fewest and slot_of(level, spared) < 0]
    kept = {level: n for level, n in counts.items() if level not in thin}
    if not thin or not kept:
        return counts, {}
    if graded and all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", level) for level in counts):
        merged = {old: min(kept, key=lambda new: abs(float(new) - float(old))) for old in thin}
    else:
        merged = dict.fromkeys(thin, OTHER if len(thin) > 1 else max(kept, key=kept.__getitem__))
    for old, new in merged.items():
        kept[new] = kept.get(new, 0) + counts[old]
    return kept, merged


def slot_of(level: str, levels: Sequence[str]) -> int:
    return int(Levels(np.zeros(1, np.intp), (level,)).positions_in(levels)[0])


def _base_slot(shape: Shape, levels: tuple[str, ...], merged: dict[str, int]) -> int:
    at = slot_of(str(shape.base), [*levels, *merged])
    if at < 0:
        raise AppraisalError(
            f'No sale in use has {shape.label} "{shape.base}", so it cannot be the base. '
            f"The levels are {formatting.comma_list(levels, 12)}."
        )
    return [*range(len(levels)), *merged.values()][at]
