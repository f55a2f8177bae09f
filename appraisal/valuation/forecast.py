"""The coming periods of a time series, each forecast feeding the lags of the next."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from appraisal.approaches.protocol import Model
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.lags import lags_in
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Name
from appraisal.tables import dates
from appraisal.tables.column import Column
from appraisal.tables.table import Table
from appraisal.valuation.appraiser import Appraisal

MOST_PERIODS = 120


@dataclass(frozen=True)
class Period:
    ahead: int
    date: dt.date | None
    value: float
    low: float  # 90% limits
    high: float


def has_lags(model: Model) -> bool:
    return bool(lags_in(model.nodes()))


def forecast(model: Model, table: Table, periods: int = 12) -> list[Period]:
    """After the last period with a price. It stops early where a term lacks its next value."""
    spec = model.specification
    if not isinstance(price := spec.response.price, Name) or not 1 <= periods <= MOST_PERIODS:
        raise AppraisalError(f"A forecast is of one column, for 1 to {MOST_PERIODS} periods.")
    series, days = _extended(model, table, periods)
    history = series.column(price.name).numbers()
    first = int(np.flatnonzero(~np.isnan(history))[-1]) + 1
    appraisal = Appraisal(model, (), at_sale_date=True)

    def path(nudge: float) -> FloatArray:
        values, found = history.copy(), []
        for at in range(first, first + periods):
            rows = appraisal.prepare(series.with_columns([Column(price.name, "number", values)]))[0]
            estimate = appraisal.estimate(rows.take(np.array([at])))
            values[at] = estimate.total[0] + nudge * (at == first)
            found.append([values[at], estimate.columns["low"][0], estimate.columns["high"][0]])
        return np.array(found).T

    value, low, high = path(0)
    nudge = 1e-3 * abs(value[0]) or 1
    # Each period's own error carries into the later ones as a nudge to the first does.
    carried = ((path(nudge)[0] - value) / nudge) ** 2
    below, above = (
        np.sqrt(np.convolve(carried, (end - value) ** 2)[:periods]) for end in (low, high)
    )
    known = [
        Period(at + 1, dates.date_of(day) if spec.date else None, mid, mid - down, mid + up)
        for at, (day, mid, down, up) in enumerate(
            np.c_[days[first : first + periods], value, below, above].tolist()
        )
        if not np.isnan(mid)
    ]
    if not known:
        raise AppraisalError(
            "The next period's terms are not known. Add rows for the coming periods, with no price."
        )
    return known


def _extended(model: Model, table: Table, periods: int) -> tuple[Table, FloatArray]:
    """The rows in order of time, and then blank ones whose dates carry on at the same pace."""
    node = model.specification.date_node
    days = Scope(table).days(node) if node else np.arange(len(table), dtype=np.float64)
    order = np.argsort(days)[: np.isfinite(days).sum()]
    days = np.append(days[order], _later(days[order], periods))
    made: dict[str, Column] = {}
    match node:
        case Name(name):
            made[name] = Column(name, "date", days)
        case Call("date", parts):
            fields = dates.year_of(days), dates.month_of(days), np.ones(len(days))
            made = {
                p.name: Column(p.name, "number", f)
                for p, f in zip(parts, fields, strict=False)
                if isinstance(p, Name)
            }
    rows = np.append(order, np.full(periods, -1))
    series = Table(
        table.names, np.arange(len(rows)) + 1, lambda name: table.column(name).take_or_blank(rows)
    )
    return series.with_columns(list(made.values())), days


def _later(days: FloatArray, periods: int) -> FloatArray:
    step, ahead = float(np.median(np.diff(days))), np.arange(1, periods + 1)
    if step < 28:
        return float(days[-1]) + step * ahead.astype(np.float64)
    months = dates.months_since_1970(days[-1:]) + round(step / 30.44) * ahead
    return dates.days_from_parts(months // 12 + 1970, months % 12 + 1, np.ones(periods))
