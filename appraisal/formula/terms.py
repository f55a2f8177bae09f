"""Terms. Each gives a row a quantity and a slot; its amount is the slot's rate × the quantity."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from appraisal import wording
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.flags import Flag
from appraisal.formula.functions import WHOLE_TERMS, check_calls
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Name, Node, Number, Text, columns_in, label, parse, show
from appraisal.tables.levels import BLANK, UNKNOWN, Levels
from appraisal.tables.text import joined

MAX_LEVELS = 5_000


@dataclass(frozen=True)
class Shape:
    """A term as written: a quantity, a category, or a rate for a quantity by a category."""

    quantity: Node | None
    by: Node | None = None
    base: str | None = None

    @property
    def label(self) -> str:
        return " by ".join(label(node) for node in self.nodes)

    @property
    def nodes(self) -> list[Node]:
        return [node for node in (self.quantity, self.by) if node is not None]


def parse_term(text: str) -> Shape:
    match node := parse(text):
        case Call("category", (by,), ()):
            shape = Shape(None, by)
        case Call("category", (by,), (("base", Text(base) | Number(_, base) | Name(base)),)):
            shape = Shape(None, by, base)
        case Call("category", (by,), (("base", Call("negate", (Number(_, base),))),)):
            shape = Shape(None, by, f"-{base}")
        case Call("rate", (quantity,), (("by", by),)) | Call("rate", (quantity, by), ()):
            shape = Shape(quantity, by)
        case Call(name) if name in WHOLE_TERMS:
            raise AppraisalError(f'"{show(node)}" should read like {WHOLE_TERMS[name]}.')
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
    quantity = scope.numbers(shape.quantity) if shape.quantity else np.ones(len(scope.table))
    levels = scope.levels(shape.by) if shape.by else None
    missing = np.isnan(quantity) | (levels.codes == BLANK if levels else False)
    return Reading(quantity, levels, scope.take_flags(missing))


@dataclass(frozen=True)
class Placement:
    """Each row's slot and quantity. A row with no result has slot 0 and a NaN quantity."""

    slot: IntArray
    quantity: FloatArray


@dataclass(frozen=True)
class Term:
    """A term with all that the sales taught about it, apart from its rates."""

    text: str
    levels: tuple[str, ...]  # one for each slot; empty for a plain term, which has one slot
    sales: tuple[int, ...]  # in each slot, those with a quantity other than zero
    base: int | None  # the slot whose rate is fixed at zero
    least: float
    most: float
    binary: bool

    @cached_property
    def shape(self) -> Shape:
        return parse_term(self.text)

    @property
    def slot_names(self) -> list[str]:
        quantity, by = self.shape.quantity, self.shape.by
        if by is None:
            return [self.shape.label]
        names = [f"{label(by)} = {level}" for level in self.levels]
        return [f"{label(quantity)} × ({name})" for name in names] if quantity else names

    def place(self, reading: Reading) -> Placement:
        if reading.levels is None:
            return Placement(np.zeros(len(reading.quantity), np.int8), reading.quantity)
        slot = reading.levels.positions_in(self.levels)
        return Placement(np.maximum(slot, 0), np.where(slot < 0, np.nan, reading.quantity))

    def apply(self, scope: Scope) -> tuple[Placement, list[Flag]]:
        """Place new rows, and flag those that lie outside what the sales showed."""
        reading = read_term(self.shape, scope)
        return self.place(reading), [
            *reading.flags,
            *self._unseen_levels(reading),
            *self._extrapolation(reading, scope),
        ]

    def _unseen_levels(self, reading: Reading) -> list[Flag]:
        if reading.levels is None or self.shape.by is None:
            return []
        rows = np.flatnonzero(reading.levels.positions_in(self.levels) == UNKNOWN)
        if not len(rows):
            return []
        name = label(self.shape.by)
        found = pa.array(reading.levels.labels).take(reading.levels.codes[rows])
        details = joined(f'{name} "', found, '" has no sales in this model')
        return [Flag("fault", f"{name} has a level with no sales in this model", rows, details)]

    def _extrapolation(self, reading: Reading, scope: Scope) -> list[Flag]:
        node = self.shape.quantity
        rows = np.flatnonzero((reading.quantity < self.least) | (reading.quantity > self.most))
        if node is None or not len(rows) or not columns_in(node):
            return []
        span = f"the sales' range of {wording.figure(self.least)} to {wording.figure(self.most)}"
        link = ", outside " if isinstance(node, Name) else f", which puts {label(node)} outside "
        details = joined(scope.contents(node, rows), link + span)
        return [Flag("doubt", f"{label(node)} is outside {span}", rows, details)]


def learn_term(text: str, reading: Reading) -> Term:
    """From a reading of the sales that are used."""
    shape = parse_term(text)
    present = reading.quantity != 0
    levels: tuple[str, ...] = ()
    sales, base = [int(present.sum())], None
    if reading.levels is not None:
        if len(reading.levels.labels) > MAX_LEVELS:
            raise AppraisalError(
                f"{shape.label} has {len(reading.levels.labels):,} levels, and the limit is "
                f"{MAX_LEVELS:,}. Group its levels, or use another column."
            )
        levels = tuple(reading.levels.counts())
        slots = reading.levels.positions_in(levels)
        sales = np.bincount(slots[present], minlength=len(levels)).tolist()
        if shape.quantity is None:
            base = int(np.argmax(sales)) if shape.base is None else _base_slot(shape, levels)
    return Term(
        text=show(parse(text)),
        levels=levels,
        sales=tuple(sales),
        base=base,
        least=float(reading.quantity.min()),
        most=float(reading.quantity.max()),
        binary=bool(np.all(reading.quantity[present] == 1)),
    )


def _base_slot(shape: Shape, levels: tuple[str, ...]) -> int:
    slot = int(Levels(np.zeros(1, np.intp), (str(shape.base),)).positions_in(levels)[0])
    if slot < 0:
        raise AppraisalError(
            f'No sale in use has {shape.label} "{shape.base}", so it cannot be the base. '
            f"The levels are {wording.listing(levels, 12)}."
        )
    return slot
