"""Choose among the ways to read a column of dates: 10/11/12 has three."""

from typing import TypeAlias, TypeVar

import numpy as np

from appraisal import formatting
from appraisal.arrays import FloatArray, TextArray
from appraisal.errors import AmbiguousError
from appraisal.tables.options import DateOrder

Key = TypeVar("Key")
Readings: TypeAlias = dict[Key, FloatArray]  # the days of the same distinct cells, read each way

DATE_ORDERS: tuple[DateOrder, ...] = ("month-first", "day-first", "year-first")
MIN_VALID_SHARE = 0.8  # a few mistyped dates must not rule out the right reading
_MIN_DATES_FOR_SPAN = 8
_NARROW_SPAN_DAYS = 5 * 365
_WIDE_SPAN_RATIO = 3


def count_dates(days: FloatArray) -> int:
    return int(np.isfinite(days).sum())


def best_readings(readings: Readings[Key]) -> list[Key]:
    """Return the plausible readings that make the most dates, in their given order."""
    counts = {key: count_dates(days) for key, days in readings.items()}
    enough = max(MIN_VALID_SHARE * max(counts.values()), 1)
    valid = {key: days for key, days in readings.items() if counts[key] >= enough}
    plausible = _with_plausible_span(valid)
    most = max((counts[key] for key in plausible), default=0)
    return [key for key in plausible if counts[key] == most]


def _with_plausible_span(readings: Readings[Key]) -> list[Key]:
    """Leave out readings that take the day for the year, which scatters dates over decades."""
    dates = {key: days[np.isfinite(days)] for key, days in readings.items()}
    if len(dates) < 2 or min(len(np.unique(days)) for days in dates.values()) < _MIN_DATES_FOR_SPAN:
        return list(readings)
    spans = {key: np.ptp(np.quantile(days, [0.05, 0.95])) for key, days in dates.items()}
    widest = max(_NARROW_SPAN_DAYS, _WIDE_SPAN_RATIO * min(spans.values()))
    return [key for key, days in dates.items() if spans[key] <= widest or _is_monthly(days)]


def _is_monthly(days: FloatArray) -> bool:
    """Return whether the dates are a month's first, 15th or last day, as in a long history."""
    dates = days.astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    day_of_month = (dates - months).astype(np.int64) + 1
    is_last_day = (dates + 1).astype("datetime64[M]") > months
    return bool(np.mean(np.isin(day_of_month, [1, 15]) | is_last_day) >= MIN_VALID_SHARE)


def readings_agree(first: FloatArray, *others: FloatArray) -> bool:
    return all(np.array_equal(first, other, equal_nan=True) for other in others)


def order_question(
    column: str, cells: TextArray, readings: Readings[DateOrder]
) -> AmbiguousError | None:
    """Return an error that asks which reading is right, or None if they all agree."""
    if readings_agree(*readings.values()):
        return None
    by_cell = np.sort(np.nan_to_num(list(readings.values())), axis=0)
    differences = np.count_nonzero(np.diff(by_cell, axis=0), axis=0)
    valid_every_way = np.isfinite(list(readings.values())).all(axis=0)
    row = int(np.argmax(differences * (1 + 2 * valid_every_way)))  # the best example
    example = cells[row].as_py()
    choices: dict[str, str] = {}
    for order, days in readings.items():
        choices[order] = order.replace("-", " ").capitalize()
        if np.isfinite(days[row]):
            date = np.datetime64(int(days[row]), "D").item()
            choices[order] += f": {example} is {formatting.long_date(date)}"
    *others, last = (order.replace("-", " ") for order in readings)
    message = f'Dates such as "{example}" in {column} could be {", ".join(others)} or {last}.'
    return AmbiguousError(f"{message} Say which.", "date_order", choices)
