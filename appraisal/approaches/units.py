"""Figures given in the wrong unit, which would fit without complaint and value absurdly."""

from collections.abc import Iterator, Sequence

import numpy as np

from appraisal import formatting
from appraisal.approaches.regression.constraints import is_factor, limits_of
from appraisal.approaches.regression.matrix import Matrix
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import Name, columns_in
from appraisal.formula.terms import Term
from appraisal.sales.selection import Selection
from appraisal.specification import Specification
from appraisal.tables.names import suggests


def check_price_unit(sales: Selection, spec: Specification) -> None:
    """What cannot be undone is taken as the price, so it must be of a price's size."""
    if not spec.id or isinstance(spec.response.price, Name):
        return
    for name in columns_in(spec.response.price):
        column = sales.table.column(name)
        if suggests(name, "price") and column.kind == "number":
            whole, given = np.median(np.nan_to_num(column.values)), np.median(sales.sold_for)
            if given < whole / 20:
                raise AppraisalError(
                    f"{spec.price} is typically {formatting.quantity(given)} where {name} is "
                    f"{formatting.quantity(whole)}, and it cannot be turned back into dollars. "
                    f"Write it as a plain division, such as {name} / living_area."
                )


def _stated(
    spec: Specification, terms: Sequence[Term], matrix: Matrix
) -> Iterator[tuple[int, float]]:
    """Each term's position, with how far from zero the appraiser forces a rate of it."""
    for at, term in enumerate(terms):
        yield from ((at, abs(rate)) for rate in term.fixed.values())
    for limit in limits_of(spec, terms):
        if limit.floor > 0:
            slot = next(iter(limit.weights))
            yield int(np.searchsorted(matrix.starts, slot, "right")) - 2, limit.floor


def check_stated_rates(
    spec: Specification, terms: Sequence[Term], matrix: Matrix, y: FloatArray
) -> None:
    """An ordinary difference in one term cannot be worth twice the whole range of the prices."""
    for at, rate in _stated(spec, terms, matrix):
        term, factor = terms[at], is_factor(spec, terms[at])
        spread = np.ptp(np.log(np.abs(y) + 1e-9) if factor and term.part else y)
        step = np.subtract(*np.quantile(matrix.placements[at + 1].quantity, [0.75, 0.25])) or 1
        if rate * step > 2 * spread > 0:
            unit = (
                "It is a factor, so give a multiplier such as 1.05, or for ln() an exponent."
                if factor
                else f"Give it in the unit of {spec.price}."
            )
            raise AppraisalError(
                f"The rate set for {term.title} is far too large for these prices. {unit}"
            )
