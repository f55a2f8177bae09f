"""Parse and convert dates. A date is held as days since January 1, 1970, or NaN if blank."""

import calendar
import datetime as dt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import FloatArray, TextArray
from appraisal.errors import AmbiguousError
from appraisal.tables.options import DateOrder

_EPOCH = dt.date(1970, 1, 1)
_SPREADSHEET_EPOCH = -25_569  # December 30, 1899
_ORDERS: tuple[DateOrder, ...] = ("month-first", "day-first")
_MONTH_NUMBERS = {
    name.lower(): number
    for number in range(1, 13)
    for name in (calendar.month_name[number], calendar.month_abbr[number])
} | {"sept": 9}
_TIME = r"(T\d{6}|[T :]\s*\d{1,2}:\d\d)[\d:.]*\s*([AaPp][Mm])?\s*(Z|UTC|[-+]\d\d:?\d*)?$"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_UNAMBIGUOUS_FORMATS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>(?:18|19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<year>(?:18|19|20)\d\d)[-/](?P<month>\d\d)(?P<day>)",
    r"(?P<day>)(?P<month>\d\d?)[-/](?P<year>(?:18|19|20)\d\d)",
    rf"(?P<day>\d\d?)[-/. ]*(?P<month>[a-z]{{3,9}})[-/., ]*{_YEAR}",
    rf"(?P<month>[a-z]{{3,9}})[. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[, ]+{_YEAR}",
    r"(?P<day>)(?P<month>[a-z]{3,9})[-., ]+(?P<year>\d{4})",
)
_FORMATS_BY_ORDER = {
    order: (
        rf"(?P<{first}>\d\d?)[-/.](?P<{second}>\d\d?)[-/.]{_YEAR}",
        rf"(?P<{first}>\d\d?)(?P<{second}>\d\d)(?P<year>(?:19|20)\d\d)",
    )
    for order, first, second in (("month-first", "month", "day"), ("day-first", "day", "month"))
}


def date_to_day(date: dt.date) -> float:
    return float((date - _EPOCH).days)


def day_to_date(day: float) -> dt.date:
    return _EPOCH + dt.timedelta(days=int(day))


def days_from_parts(year: FloatArray, month: FloatArray, day: FloatArray) -> FloatArray:
    """Return the date of each year, month and day, or NaN where they make no date."""
    valid = (year >= 1600) & (year <= 2400) & (month >= 1) & (month <= 12) & (day >= 1)
    valid &= (np.floor(year) == year) & (np.floor(month) == month) & (np.floor(day) == day)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    start = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)
    next_start = (months + 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)
    return np.where(valid & (start + day <= next_start), start + day - 1, np.nan)


def months_since_1970(days: FloatArray) -> FloatArray:
    months = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]")
    return np.where(np.isnan(days), np.nan, months.astype(np.float64))


def calendar_years(days: FloatArray) -> FloatArray:
    return np.floor(months_since_1970(days) / 12) + 1970


def calendar_months(days: FloatArray) -> FloatArray:
    return months_since_1970(days) % 12 + 1


def days_from_numbers(numbers: FloatArray) -> FloatArray:
    """Read numbers that are known to be dates: 20240131, 202401 or a spreadsheet's 45322."""
    yyyymmdd = np.where(numbers < 1e6, numbers * 100 + 1, numbers)
    days = days_from_parts(yyyymmdd // 10_000, yyyymmdd // 100 % 100, yyyymmdd % 100)
    is_serial = (numbers >= 10_000) & (numbers < 80_000)  # 1927 to 2119, so never a bare year
    return np.where(is_serial, np.floor(numbers) + _SPREADSHEET_EPOCH, days)


def parse_dates(cells: TextArray, order: DateOrder) -> FloatArray:
    """Return each cell's date, or NaN where it is not one. A time of day is ignored."""
    cells = pc.utf8_lower(pc.replace_substring_regex(cells, _TIME, ""))
    days = np.full(len(cells), np.nan)
    for pattern in (*_UNAMBIGUOUS_FORMATS, *_FORMATS_BY_ORDER[order]):
        unparsed = np.flatnonzero(np.isnan(days))
        if not len(unparsed):
            break
        parts = pc.extract_regex(cells.take(unparsed), rf"^{pattern}\s*$")
        matched = np.asarray(parts.is_valid())
        if matched.any():
            days[unparsed[matched]] = _days_from_text_parts(parts.filter(matched))
    return days


def _days_from_text_parts(parts: pa.StructArray) -> FloatArray:
    """Convert the regex groups. A two-digit year is the latest such year up to next year."""
    year = np.asarray(parts.field("year").cast(pa.float64()))
    next_year = dt.date.today().year + 1
    year = np.where(year < 100, next_year - (next_year - year) % 100, year)
    months = parts.field("month").dictionary_encode()
    month_numbers = [
        float(name) if name.isdigit() else _MONTH_NUMBERS.get(name, np.nan)
        for name in months.dictionary.to_pylist()
    ]
    month = np.array(month_numbers)[np.asarray(months.indices)]
    day = pc.if_else(pc.equal(parts.field("day"), ""), "1", parts.field("day"))
    return days_from_parts(year, month, np.asarray(day.cast(pa.float64())))


def detect_date_order(cells: TextArray) -> DateOrder | None:
    """Return the order in which more cells are valid dates (31/01/2024), or None for a tie."""
    month_first = np.isfinite(parse_dates(cells, "month-first")).sum()
    day_first = np.isfinite(parse_dates(cells, "day-first")).sum()
    if month_first == day_first:
        return None
    return "month-first" if month_first > day_first else "day-first"


def date_order_ambiguity(column: str, cells: TextArray) -> AmbiguousError | None:
    """Return an error that asks for the date order, or None if no cell depends on it."""
    readings = {order: parse_dates(cells, order) for order in _ORDERS}
    month_first, day_first = readings.values()
    differing = np.flatnonzero(np.nan_to_num(month_first) != np.nan_to_num(day_first))
    if not len(differing):
        return None
    valid_both_ways = np.isfinite(month_first + day_first)  # these make the best example
    row = int(differing[np.argmax(valid_both_ways[differing])])
    example = cells[row].as_py()
    choices: dict[str, str] = {}
    for order, days in readings.items():
        choices[order] = order.replace("-", " ").capitalize()
        if np.isfinite(days[row]):
            choices[order] += f": {example} is {formatting.long_date(day_to_date(days[row]))}"
    message = f'Dates such as "{example}" in {column} could be month first or day first. Say which.'
    return AmbiguousError(message, "date_order", choices)
