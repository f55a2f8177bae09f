"""From sales and a specification to the columns of a regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from appraisal import wording
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError, concerning
from appraisal.formula.flags import refuse_faults
from appraisal.formula.identity import id_columns
from appraisal.formula.terms import MAX_LEVELS, Placement, Term, learn_term, parse_term, read_term
from appraisal.progress import Progress
from appraisal.sales.selection import Selection, account_for, select_sales
from appraisal.specification import Specification
from appraisal.tables.table import Table

CONSTANT = "(Constant)"
_BLOCK_CELLS = 2**18  # a block that stays in the processor's cache factors fastest


@dataclass(frozen=True)
class Design:
    """Slots are numbered through the model: 0 is the constant's, then each term's in turn."""

    sales: Selection
    constant: bool
    terms: tuple[Term, ...]
    placements: tuple[Placement, ...]
    fills: tuple[str, ...]

    @property
    def free_slots(self) -> IntArray:
        """The slots whose rates are to be estimated, which are the regression's columns."""
        starts = first_slots(self.terms)
        fixed = [
            at + t.base for at, t in zip(starts, self.terms, strict=False) if t.base is not None
        ]
        return np.setdiff1d(np.arange(0 if self.constant else 1, starts[-1]), fixed)

    def blocks(self, progress: Progress) -> Iterator[FloatArray]:
        """[X y], some rows at a time."""
        starts, free, size = first_slots(self.terms), self.free_slots, len(self.sales.price)
        column_of = np.full(starts[-1], len(free))  # fixed slots land where y then overwrites
        column_of[free] = np.arange(len(free))
        step = max(_BLOCK_CELLS // len(free), 1024)
        for first in range(0, size, step):
            progress(0.2 + 0.7 * first / size, "Fitting")
            rows = slice(first, first + step)
            block = np.zeros((min(step, size - first), len(free) + 1), order="F")
            block[:, column_of[0]] = 1
            for start, placed in zip(starts, self.placements, strict=False):
                columns = column_of[start + placed.slot[rows].astype(np.intp)]
                block[np.arange(len(block)), columns] = placed.quantity[rows]
            block[:, -1] = self.sales.price[rows]
            yield block


def first_slots(terms: Sequence[Term]) -> list[int]:
    """Each term's first slot, and last the number of slots."""
    return np.cumsum([1, *(len(term.sales) for term in terms)]).tolist()  # type: ignore[no-any-return]


def slot_names(terms: Sequence[Term]) -> list[str]:
    return [CONSTANT, *(name for term in terms for name in term.slot_names)]


def make_design(table: Table, spec: Specification) -> Design:
    """Raises every refusal that the sales and the terms can draw."""
    id_columns(table.take(np.arange(0)), spec.id)
    sales = select_sales(table, spec, signed=not spec.id)
    scope, readings = sales.scope(), []
    for text in spec.terms:
        with concerning(f"term {text}"):
            readings.append(read_term(parse_term(text), scope))
            refuse_faults(readings[-1].flags, sales.table.row_numbers)
    flags = [flag for reading in readings for flag in reading.flags]
    sales, stay = sales.without(flags)
    readings = [reading.among(stay) for reading in readings]
    terms = tuple(map(learn_term, spec.terms, readings))
    filled = {flag.cause: int(stay[flag.rows].sum()) for flag in flags if flag.kind == "doubt"}
    design = Design(
        sales,
        spec.constant,
        terms,
        tuple(term.place(reading) for term, reading in zip(terms, readings, strict=True)),
        tuple(f"In {wording.count(n, 'sale')}, {cause}." for cause, n in filled.items() if n),
    )
    _check_size(design)
    return design


def _check_size(design: Design) -> None:
    sales, columns = design.sales, len(design.free_slots)
    if columns > MAX_LEVELS:
        raise AppraisalError(f"The terms make {columns:,} rates, and the limit is {MAX_LEVELS:,}.")
    if len(sales.price) <= columns:
        largest = max(design.terms, key=lambda term: len(term.levels))
        blame = f" {largest.shape.label} alone has {len(largest.levels):,} levels."
        raise AppraisalError(
            f"Too few sales: {len(sales.price):,} for {wording.count(columns, 'coefficient')}. "
            f"A fit needs more sales than coefficients.{blame if largest.levels else ''} "
            f"Use fewer terms or more sales. {account_for(sales.omissions)}".strip()
        )
    if np.ptp(sales.price) == 0 and design.constant:
        raise AppraisalError(
            f"Every sale has the price {wording.figure(sales.price[0])}, so there is nothing to "
            "explain. Check which column is the price."
        )
    if not design.constant and not any(
        any(sales for at, sales in enumerate(term.sales) if at != term.base)
        for term in design.terms
    ):
        raise AppraisalError(
            "No term varies, and there is no constant, so there is nothing to fit."
        )
