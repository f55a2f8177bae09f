"""The date that a person would read in a cell. Dates are held as days since 1970, NaN if blank."""

import calendar
import datetime as dt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, TextArray
from appraisal.errors import AmbiguousError
from appraisal.tables.options import DateOrder

_EPOCH = dt.date(1970, 1, 1)
_SPREADSHEET_EPOCH = -25_569
_ORDERS: tuple[DateOrder, ...] = ("month-first", "day-first")
_MONTH_NAMES = {
    name.lower(): number
    for number in range(1, 13)
    for name in (calendar.month_name[number], calendar.month_abbr[number])
} | {"sept": 9}
_TIME = r"(T\d{6}|[T :]\s*\d{1,2}:\d\d)[\d:.]*\s*([AaPp][Mm])?\s*(Z|UTC|[-+]\d\d:?\d*)?$"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_PLAIN_FORMS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>(?:18|19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<year>(?:18|19|20)\d\d)[-/](?P<month>\d\d)(?P<day>)",
    r"(?P<day>)(?P<month>\d\d?)[-/](?P<year>(?:18|19|20)\d\d)",
    rf"(?P<day>\d\d?)[-/. ]*(?P<month>[a-z]{{3,9}})[-/., ]*{_YEAR}",
    rf"(?P<month>[a-z]{{3,9}})[. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[, ]+{_YEAR}",
    r"(?P<day>)(?P<month>[a-z]{3,9})[-., ]+(?P<year>\d{4})",
)
_ORDERED_FORMS = {
    order: (
        rf"(?P<{first}>\d\d?)[-/.](?P<{second}>\d\d?)[-/.]{_YEAR}",
        rf"(?P<{first}>\d\d?)(?P<{second}>\d\d)(?P<year>(?:19|20)\d\d)",
    )
    for order, first, second in (("month-first", "month", "day"), ("day-first", "day", "month"))
}


def day_of(date: dt.date) -> float:
    return float((date - _EPOCH).days)


def date_of(day: float) -> dt.date:
    return _EPOCH + dt.timedelta(days=int(day))


def days_from_parts(year: FloatArray, month: FloatArray, day: FloatArray) -> FloatArray:
    """NaN where the parts make no date."""
    valid = (year >= 1600) & (year <= 2400) & (month >= 1) & (month <= 12) & (day >= 1)
    valid &= (np.floor(year) == year) & (np.floor(month) == month) & (np.floor(day) == day)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    first, following = (
        (months + step).astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)
        for step in (0, 1)
    )
    return np.where(valid & (first + day <= following), first + day - 1, np.nan)


def months_since_1970(days: FloatArray) -> FloatArray:
    months = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]")
    return np.where(np.isnan(days), np.nan, months.astype(np.float64))


def year_of(days: FloatArray) -> FloatArray:
    return np.floor(months_since_1970(days) / 12) + 1970


def month_of(days: FloatArray) -> FloatArray:
    return months_since_1970(days) % 12 + 1


def days_from_numbers(numbers: FloatArray) -> FloatArray:
    """Read numbers that are known to be dates: 20240131, 202401 or a spreadsheet's 45322."""
    full = np.where(numbers < 1e6, numbers * 100 + 1, numbers)
    written = days_from_parts(full // 10_000, full // 100 % 100, full % 100)
    serial = (numbers >= 10_000) & (numbers < 80_000)  # 1927 to 2119: never a bare year
    return np.where(serial, np.floor(numbers) + _SPREADSHEET_EPOCH, written)


def read_dates(cells: TextArray, order: DateOrder) -> FloatArray:
    """NaN where a cell is not a date. A time of day is ignored."""
    cells = pc.utf8_lower(pc.replace_substring_regex(cells, _TIME, ""))
    days = np.full(len(cells), np.nan)
    for form in (*_PLAIN_FORMS, *_ORDERED_FORMS[order]):
        if not len(unread := np.flatnonzero(np.isnan(days))):
            break
        parts = pc.extract_regex(cells.take(unread), rf"^{form}\s*$")
        found = np.asarray(parts.is_valid())
        if found.any():
            days[unread[found]] = _days(parts.filter(found))
    return days


def _days(parts: pa.StructArray) -> FloatArray:
    year = np.asarray(parts.field("year").cast(pa.float64()))
    latest = dt.date.today().year + 1
    year = np.where(year < 100, latest - (latest - year) % 100, year)
    months = parts.field("month").dictionary_encode()
    numbers = [
        float(name) if name.isdigit() else _MONTH_NAMES.get(name, np.nan)
        for name in months.dictionary.to_pylist()
    ]
    day = pc.if_else(pc.equal(parts.field("day"), ""), "1", parts.field("day"))
    return days_from_parts(
        year, np.array(numbers)[np.asarray(months.indices)], np.asarray(day.cast(pa.float64()))
    )


def evident_date_order(cells: TextArray) -> DateOrder | None:
    """The order that the cells themselves prove, as 31/01/2024 does."""
    month_first, day_first = (np.isfinite(read_dates(cells, order)).sum() for order in _ORDERS)
    if month_first == day_first:
        return None
    return "month-first" if month_first > day_first else "day-first"


def order_question(column: str, cells: TextArray) -> AmbiguousError | None:
    """What to ask when nothing shows the order, if any cell depends on it."""
    readings = {order: read_dates(cells, order) for order in _ORDERS}
    month_first, day_first = readings.values()
    differ = np.flatnonzero(np.nan_to_num(month_first) != np.nan_to_num(day_first))
    if not len(differ):
        return None
    row = int(differ[np.argmax(np.isfinite(month_first + day_first)[differ])])
    example = cells[row].as_py()
    return AmbiguousError(
        f'Dates such as "{example}" in {column} could be month first or day first. Say which.',
        "date_order",
        {
            order: order.replace("-", " ").capitalize()
            + (f": {example} is {date_of(days[row]):%d %B %Y}" if np.isfinite(days[row]) else "")
            for order, days in readings.items()
        },
    )
