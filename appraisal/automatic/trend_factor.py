"""Measure the factor that brings a class's prior values to the market level."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from appraisal import formatting
from appraisal.approaches.stated_values import prior_values
from appraisal.arrays import FloatArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.sales.outliers import TOKEN_VALUE
from appraisal.sales.selection import SelectedSales, adjust_for_time
from appraisal.tables.column import Column
from appraisal.tables.dates import day_to_date
from appraisal.tables.table import Table
from appraisal.trends.adjustment import TimeAdjustment

MIN_SALES_FOR_FACTOR = 10
_MAX_INTERVAL_RATIO = 1.5  # between the ends of the factor's 90% confidence interval
_MAX_QUARTILE_RATIO = 2
_PRIOR_COLUMN = "the prior value under study"


@dataclass(frozen=True)
class TrendFactor:
    """The multiplier that brings prior values to a median ratio of 1, and what it rests on."""

    factor: float
    low: float  # the 90% confidence interval
    high: float
    sales: int
    basis: str


def measure_trend_factor(sales: SelectedSales) -> TrendFactor:
    """Return the median of price ÷ prior value, with the prices at the valuation date.

    Prices that are not yet adjusted for time are adjusted by the trend of these ratios. Raises
    AppraisalError if the sales are too few, or disagree too much, to measure it.
    """
    priors = read_prior_values(sales.table, sales.dictionary)
    if priors is None:
        raise AppraisalError(
            "The sales have no prior values. Say which column holds them, or join the sales to "
            "the parcels."
        )
    has_prior = ~np.isnan(priors)
    count = int(has_prior.sum())
    if count < MIN_SALES_FOR_FACTOR:
        raise AppraisalError(
            f"Measuring a factor takes {MIN_SALES_FOR_FACTOR} sales with a prior value, and there "
            f"are {count}. State the factor, or keep the prior values."
        )
    sales = _at_valuation_date(sales.take(np.flatnonzero(has_prior)), priors[has_prior])
    ratios = np.sort(sales.adjusted_price / sales.table.column(_PRIOR_COLUMN).values)
    low, high = _median_interval(ratios)
    interval = f"{formatting.fixed(low, 2)} to {formatting.fixed(high, 2)}"
    if high > _MAX_INTERVAL_RATIO * low:
        raise AppraisalError(
            f"The {len(ratios):,} sales disagree too much: the factor could be from {interval}. "
            "Screen them, state the factor, or keep the prior values."
        )
    lower, upper = np.quantile(ratios, [0.25, 0.75])
    if upper > _MAX_QUARTILE_RATIO * lower:
        raise AppraisalError(
            f"The sales disagree too much: the middle half are from {lower:.2f} to {upper:.2f} "
            "times their prior values. Screen them, state the factor, or keep the prior values."
        )
    prices = "not adjusted for time"
    if sales.time_factors is not None and sales.valuation_day is not None:
        prices = f"adjusted to {formatting.long_date(day_to_date(sales.valuation_day))}"
    basis = (
        f"The median of price ÷ prior value in {len(ratios):,} sales, {prices}. "
        f"Its 90% confidence interval is {interval}."
    )
    return TrendFactor(round(float(np.median(ratios)), 4), low, high, len(ratios), basis)


def read_prior_values(table: Table, dictionary: DataDictionary) -> FloatArray | None:
    """Return each row's prior value, with NaN for a blank or a token, or None if there are none."""
    approach = prior_values(dictionary)
    if approach is None:
        return None
    values = approach.estimate(Evaluator(table)).total
    return np.where(values > TOKEN_VALUE, values, np.nan)


def _at_valuation_date(sales: SelectedSales, priors: FloatArray) -> SelectedSales:
    """Return the sales with a column of their priors, adjusted for time if they show a trend."""
    in_file = np.full(len(sales.transfers.table), np.nan)
    in_file[sales.positions] = priors
    table = sales.transfers.table.with_columns([Column(_PRIOR_COLUMN, "number", in_file)])
    sales = replace(
        sales, transfers=replace(sales.transfers, table=table), table=table.take(sales.positions)
    )
    if sales.time_factors is None:
        with suppress(AppraisalError):  # they have no dates, or too few
            return adjust_for_time(sales, TimeAdjustment(method="ratio", value=_PRIOR_COLUMN))
    return sales


def _median_interval(ascending: FloatArray) -> tuple[float, float]:
    """Return the order statistics that hold the median with at least 90% confidence."""
    count = len(ascending)
    chances = special.bdtr(np.arange(count // 2), count, 0.5)
    outside = max(int(np.sum(chances <= 0.05)) - 1, 0)
    return float(ascending[outside]), float(ascending[-1 - outside])
