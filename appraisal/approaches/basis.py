"""What a model of any form keeps about the sales behind it."""

from dataclasses import dataclass

import numpy as np

from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import columns_in
from appraisal.sales.sample import Sample
from appraisal.sales.screens import Codes, Condition
from appraisal.sales.selection import Selection
from appraisal.tables.names import suggests
from appraisal.trends.adjustment import TimeIndex


@dataclass(frozen=True)
class Basis:
    index: TimeIndex | None
    # Where the sales were limited to some classes of property: the column, and those classes.
    classes: dict[str, tuple[str, ...]]
    low_price: float  # one sale in a hundred was at or under it
    converged: bool = True
    trend: TimeIndex | None = None  # where time is among the model's own tables, and not in index


def basis_of(sales: Selection, sample: Sample, converged: bool) -> Basis:
    conditions = [sample.keep, *(s.keep for s in sample.screens if isinstance(s, Condition))]
    names = [name for text in conditions if text for name in columns_in(parse_expression(text))]
    names += [screen.column for screen in sample.screens if isinstance(screen, Codes)]
    classes = [sales.table.column(name) for name in names if suggests(name, "property class")]
    return Basis(
        sales.index,
        {column.name: tuple(column.levels().counts()) for column in classes},
        float(np.quantile(sales.price, 0.01, method="lower")),
        converged,
    )
