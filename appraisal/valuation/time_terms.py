"""The price index that a model's values imply, whether it was stated beforehand or fitted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from appraisal.approaches.protocol import ValuationModel
from appraisal.arrays import FloatArray, IntArray
from appraisal.formula.syntax import Call, columns_in, walk
from appraisal.sales.selection import SelectedSales
from appraisal.tables.dates import date_to_day, months_since_1970
from appraisal.tables.names import name_key
from appraisal.trends.adjustment import ALL_AREAS, TimeIndex
from appraisal.valuation.estimator import ParcelEstimator


def has_time_terms(model: ValuationModel) -> bool:
    """Return whether terms of the model follow the market over time, with no index to show it."""
    date = model.specification.date_node
    if date is None or model.valuation_date is None or model.basis.fitted_time_index:
        return False
    nodes = model.nodes()
    calls = {call.function for node in nodes for call in walk(node) if isinstance(call, Call)}
    columns = {name_key(name) for node in nodes for name in columns_in(node)}
    return "months_ago" in calls or not columns.isdisjoint(map(name_key, columns_in(date)))


def index_from_time_terms(model: ValuationModel, sales: SelectedSales) -> TimeIndex:
    """Return the index of a model that has time terms, including any adjustment made before it.

    A month's factor is the median, over its sales, of the value at the valuation date divided by
    the value at the sale date. A month with no sales is interpolated.
    """
    months, factors = _monthly_factors(model, sales)
    earlier = model.basis.time_index
    if earlier is None:
        flat = (1.0,) * int(np.ptp(months) + 1)
        earlier = TimeIndex(int(months[0]), None, {ALL_AREAS: flat}, len(sales))
    every_month = earlier.first_month + np.arange(len(earlier.months))
    by_month = np.interp(every_month, months, factors)
    combined = {area: tuple((by_month * row).tolist()) for area, row in earlier.factors.items()}
    return replace(earlier, factors=combined)


def _monthly_factors(model: ValuationModel, sales: SelectedSales) -> tuple[IntArray, FloatArray]:
    """Return the months that have sales or the valuation date, in order, and their factors."""
    date = model.valuation_date
    assert date is not None
    estimator = ParcelEstimator(model, ())
    as_parcels = sales.table.with_columns(estimator.sale_date_columns(date, len(sales)))
    at_valuation = model.estimate(estimator.evaluator(as_parcels), ranges=False).total
    at_sale = model.estimate(sales.evaluator(), ranges=False).total
    usable = (at_valuation > 0) & (at_sale > 0) & ~np.isnan(sales.days)
    factors = pd.Series(at_valuation[usable] / at_sale[usable])
    medians = factors.groupby(months_since_1970(sales.days[usable])).median()
    valuation_month = months_since_1970(np.array([date_to_day(date)]))
    medians = medians.reindex(np.union1d(medians.index, valuation_month), fill_value=1.0)
    return medians.index.to_numpy(np.intp), medians.to_numpy(np.float64)
