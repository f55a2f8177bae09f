"""A ratio study of any table that has values and prices."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from appraisal.arrays import FloatArray
from appraisal.formula.flags import Flag
from appraisal.formula.syntax import Name, reference
from appraisal.ratios.statistics import RatioStatistics, ratio_statistics
from appraisal.sales.sample import Sample
from appraisal.sales.selection import Omission, select_sales
from appraisal.tables.frames import as_table
from appraisal.tables.groups import members
from appraisal.tables.levels import Levels
from appraisal.tables.table import Table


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
    sales = select_sales(table, Sample(price=reference(price)))
    scope = sales.scope()
    values = scope.numbers(Name(value))
    unvalued = Flag("blank", f"{value} is zero or less", np.flatnonzero(values <= 0))
    flags = [replace(f, remedy="Correct it.") for f in scope.take_flags(np.isnan(values))]
    sales, stay = sales.without([*flags, unvalued])
    values = values[stay]
    groups = {} if by is None else by_group(values, sales.price, sales.table.column(by).levels())
    return RatioStudy(ratio_statistics(values, sales.price), groups, sales.omissions)


def by_group(values: FloatArray, prices: FloatArray, levels: Levels) -> dict[str, RatioStatistics]:
    return {name: ratio_statistics(values[rows], prices[rows]) for name, rows in members(levels)}
