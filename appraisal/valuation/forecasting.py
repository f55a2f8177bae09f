"""Forecast a time series recursively: each period's forecast supplies the lags of the next."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from appraisal.approaches.protocol import ValuationModel
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.lags import lags_in
from appraisal.formula.syntax import Name
from appraisal.tables.column import Column
from appraisal.tables.dates import (
    calendar_months,
    calendar_years,
    day_to_date,
    days_from_parts,
    months_since_1970,
)
from appraisal.tables.table import Table
from appraisal.valuation.estimator import ParcelEstimator, date_columns

MAX_PERIODS = 120


@dataclass(frozen=True)
class ForecastPeriod:
    """The forecast for one period, with its 90% prediction interval."""

    ahead: int  # 1 for the first period after the last known price
    date: dt.date | None
    value: float
    low: float
    high: float


def has_lags(model: ValuationModel) -> bool:
    return bool(lags_in(model.nodes()))


def forecast(model: ValuationModel, table: Table, periods: int = 12) -> list[ForecastPeriod]:
    """Forecast the periods after the last price, stopping early if a term lacks its next value.

    The interval at horizon h extends sqrt(sum over j < h of (psi[j] * margin[h - j])^2) on each
    side. The margins are those of the one-step intervals. psi is the impulse response, which is
    measured by adding a small shock to the first period.
    """
    price = model.specification.response.price
    if not isinstance(price, Name) or not 1 <= periods <= MAX_PERIODS:
        raise AppraisalError(f"A forecast is of one column, for 1 to {MAX_PERIODS} periods.")
    series, days = _extend_series(model, table, periods)
    history = series.column(price.name).numbers()
    first = int(np.flatnonzero(~np.isnan(history))[-1]) + 1
    estimator = ParcelEstimator(model, (), at_sale_date=True)

    def simulate(shock: float) -> FloatArray:
        """Return three rows: the forecasts, and the ends of their one-step intervals."""
        prices = history.copy()
        steps = []
        for period in range(first, first + periods):
            rows, _ = estimator.prepare(series.with_columns([Column(price.name, "number", prices)]))
            estimate = estimator.estimate(rows.take(np.array([period])))
            prices[period] = estimate.total[0] + (shock if period == first else 0)
            steps.append([prices[period], estimate.columns["low"][0], estimate.columns["high"][0]])
        return np.array(steps).T

    values, one_step_lows, one_step_highs = simulate(0)
    shock = 1e-3 * abs(values[0]) or 1
    psi_squared = ((simulate(shock)[0] - values) / shock) ** 2
    lows = values - np.sqrt(np.convolve(psi_squared, (one_step_lows - values) ** 2)[:periods])
    highs = values + np.sqrt(np.convolve(psi_squared, (one_step_highs - values) ** 2)[:periods])
    figures = np.column_stack([days[first : first + periods], values, lows, highs]).tolist()
    has_dates = bool(model.specification.date)
    forecasts = [
        ForecastPeriod(ahead, day_to_date(day) if has_dates else None, value, low, high)
        for ahead, (day, value, low, high) in enumerate(figures, 1)
        if not np.isnan(value)
    ]
    if not forecasts:
        raise AppraisalError(
            "The next period's terms are not known. Add rows for the coming periods, with no price."
        )
    return forecasts


def _extend_series(model: ValuationModel, table: Table, periods: int) -> tuple[Table, FloatArray]:
    """Sort the rows by date and add blank future ones. Return them and their dates in days."""
    date_node = model.specification.date_node
    days = Evaluator(table).days(date_node) if date_node else np.arange(len(table), dtype=float)
    order = np.argsort(days)[: np.isfinite(days).sum()]
    days = np.append(days[order], _future_days(days[order], periods))
    fields = [calendar_years(days), calendar_months(days), np.ones(len(days))]
    rows = np.append(order, np.full(periods, -1))
    series = Table(
        table.names, np.arange(len(rows)) + 1, lambda name: table.column(name).take_or_blank(rows)
    )
    return series.with_columns(date_columns(date_node, days, fields)), days


def _future_days(days: FloatArray, periods: int) -> FloatArray:
    """Continue the dates at their median spacing, in whole months if that is 28 days or more."""
    spacing = float(np.median(np.diff(days)))
    ahead = np.arange(1, periods + 1)
    if spacing < 28:
        return float(days[-1]) + spacing * ahead.astype(np.float64)
    months = months_since_1970(days[-1:]) + round(spacing / 30.44) * ahead
    return days_from_parts(months // 12 + 1970, months % 12 + 1, np.ones(periods))
