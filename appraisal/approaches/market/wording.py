"""A market model in words."""

import numpy as np

from appraisal import formatting
from appraisal.approaches.market.tables import OneWay, TwoWay
from appraisal.approaches.protocol import Clause, LevelRate

_WHAT = {
    "time": "for a date that many months before the valuation date",
    "price level": "for the price level of its location: the product of its location factors",
    "subtotal": "for its subtotal: the product of the factors for its characteristics",
}


def in_words(
    base: float,
    tables: tuple[OneWay, ...],
    two_ways: tuple[TwoWay, ...],
    mapped: bool,
    compared: bool,
    stretch: float,
) -> list[Clause]:
    clauses = [Clause(formatting.dollars(base), "for the typical property")]
    for table in tables:
        variable = table.variable
        levels = tuple(
            LevelRate(
                variable.slot_names[slot],
                f"× {np.exp(table.effects[slot]):.4f}",
                round(variable.sales[slot]),
            )
            for slot in variable.shown_slots
        )
        clauses.append(
            Clause(
                "× a factor", _WHAT.get(variable.role, f"for its {variable.title}"), levels=levels
            )
        )
    pairs = formatting.comma_list([table.title(tables) for table in two_ways], len(two_ways))
    clauses += [Clause("× a factor", f"from each two-way table: {pairs}")] * bool(two_ways)
    clauses += [Clause("× a factor", "for its place on the map")] * mapped
    clauses += [Clause("× a factor", "from its comparable sales: their weighted misses")] * compared
    equity = f"for vertical equity: all the factors but time's, to the power {stretch:.3f}"
    return clauses + [Clause("× a factor", equity)] * bool(stretch)
