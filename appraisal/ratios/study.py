"""A ratio study of any table that has values and prices."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from appraisal.arrays import FloatArray
from appraisal.formula.flags import Flag
from appraisal.formula.syntax import Name, reference
from appraisal.ratios.statistics import RatioStatistics, ratio_statistics
from appraisal.sales.selection import Omission, SaleRoles, select_sales
from appraisal.tables.frames import as_table
from appraisal.tables.levels import Levels, natural_order
from appraisal.tables.table import Table

BLANK_GROUP = "(blank)"


@dataclass(frozen=True)
class RatioStudy:
    overall: RatioStatistics
    groups: dict[str, RatioStatistics]
    omissions: tuple[Omission, ...]


def ratio_study(
    data: Table | pd.DataFrame, value: str, price: str, by: str | None = None
) -> RatioStudy:
    """Nothing is trimmed. Rows with no value or no price have no ratio, and are counted."""
    table = as_table(data)
    value, price = table.column(value).name, table.column(price).name
    sales = select_sales(table, SaleRoles(reference(price)))
    scope = sales.scope()
    values = scope.numbers(Name(value))
    unvalued = Flag("blank", f"{value} is zero or less", np.flatnonzero(values <= 0))
    flags = [replace(f, remedy="Correct it.") for f in scope.take_flags(np.isnan(values))]
    sales, stay = sales.without([*flags, unvalued])
    values = values[stay]
    groups = {} if by is None else by_group(values, sales.price, sales.table.column(by).levels())
    return RatioStudy(ratio_statistics(values, sales.price), groups, sales.omissions)


def by_group(values: FloatArray, prices: FloatArray, levels: Levels) -> dict[str, RatioStatistics]:
    order = np.argsort(levels.codes, kind="stable")
    codes, starts = np.unique(levels.codes[order], return_index=True)
    labels = [*levels.labels, BLANK_GROUP]
    members = dict(zip((labels[code] for code in codes), np.split(order, starts[1:]), strict=True))
    return {
        name: ratio_statistics(values[members[name]], prices[members[name]])
        for name in sorted(members, key=natural_order)
    }
