"""The time trend that a model fitted itself, as factors that bring prices to its valuation date."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.protocol import ValuationModel
from appraisal.arrays import FloatArray
from appraisal.formula.syntax import Call, columns_in, walk
from appraisal.sales.selection import SelectedSales
from appraisal.tables.dates import date_to_day, months_since_1970
from appraisal.tables.names import name_key
from appraisal.trends.adjustment import ALL_AREAS, TimeIndex
from appraisal.valuation.estimator import ParcelEstimator

_CHUNK_SIZE = 100_000  # sales estimated at once, since each has dozens of line items


@dataclass(frozen=True)
class FittedTrend:
    """A model's trend, including any adjustment that was made to prices before it was fitted."""

    index: TimeIndex  # for a typical property
    factors: FloatArray  # for each of its sales, since a trend may vary with price or place


def fits_own_trend(model: ValuationModel) -> bool:
    """Return whether the model has a table or a term that follows the market over time."""
    date = model.specification.date_node
    if date is None or model.valuation_date is None:
        return False
    nodes = model.nodes()
    calls = {call.function for node in nodes for call in walk(node) if isinstance(call, Call)}
    columns = {name_key(name) for node in nodes for name in columns_in(node)}
    return "months_ago" in calls or not columns.isdisjoint(map(name_key, columns_in(date)))


def measure_fitted_trend(model: ValuationModel, sales: SelectedSales) -> FittedTrend:
    """Return the trend of a model that fits its own, from the sales that it was fitted to.

    A sale's factor is its value at the valuation date divided by its value at the sale date.
    """
    if isinstance(model, MarketModel):  # comparable sales are slow, and no part of the trend
        model = replace(model, comparables=None)
    chunks = np.array_split(np.arange(len(sales)), 1 + len(sales) // _CHUNK_SIZE)
    growth = np.concatenate([_value_growth(model, sales.take(rows)) for rows in chunks])
    index = model.basis.fitted_time_index or _monthly_index(model, sales, growth)
    earlier = model.basis.time_index
    factors = growth * (earlier.lookup(sales.days, sales.table) if earlier else 1)
    typical = index.lookup(sales.days, sales.table)
    return FittedTrend(index, np.where(np.isnan(factors), typical, factors))


def _value_growth(model: ValuationModel, sales: SelectedSales) -> FloatArray:
    """Return each sale's value at the valuation date ÷ that at its own date, or else NaN."""
    assert model.valuation_date is not None
    estimator = ParcelEstimator(model, ())
    dates = estimator.sale_date_columns(model.valuation_date, len(sales))
    as_parcels = estimator.evaluator(sales.table.with_columns(dates))
    at_valuation = model.estimate(as_parcels, ranges=False).total
    at_sale = model.estimate(sales.evaluator(), ranges=False).total
    return at_valuation / np.where((at_valuation > 0) & (at_sale > 0), at_sale, np.nan)


def _monthly_index(model: ValuationModel, sales: SelectedSales, growth: FloatArray) -> TimeIndex:
    """Return an index of each month's median growth. A month with no sales is interpolated."""
    assert model.valuation_date is not None
    medians = pd.Series(growth).groupby(months_since_1970(sales.days)).median().dropna()
    valuation_month = months_since_1970(np.array([date_to_day(model.valuation_date)]))
    medians = medians.reindex(np.union1d(medians.index, valuation_month), fill_value=1.0)
    months = medians.index.to_numpy(np.intp)
    earlier = model.basis.time_index
    if earlier is None:
        flat = (1.0,) * int(np.ptp(months) + 1)
        earlier = TimeIndex(int(months[0]), None, {ALL_AREAS: flat}, len(sales))
    every_month = earlier.first_month + np.arange(len(earlier.months))
    by_month = np.interp(every_month, months, medians.to_numpy(np.float64))
    combined = {area: tuple((by_month * row).tolist()) for area, row in earlier.factors.items()}
    return replace(earlier, factors=combined)
