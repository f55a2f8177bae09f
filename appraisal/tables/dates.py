"""Parse and convert dates. A date is held as days since January 1, 1970, or NaN if blank."""

import calendar
import datetime as dt
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, TextArray
from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.tables.date_order import (
    DATE_ORDERS,
    MIN_VALID_SHARE,
    Readings,
    best_readings,
    count_dates,
    order_question,
    readings_agree,
)
from appraisal.tables.numbers import format_plain_number
from appraisal.tables.options import DateOrder

WEEKDAY = r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?[.,]*\s+"
_EPOCH = dt.date(1970, 1, 1)
# The first day of each month from 1600. Looking it up is several times faster than converting.
_MONTH_STARTS = np.arange("1600-01", "2401-02", dtype="M8[M]").astype("M8[D]").astype(np.float64)
_SPREADSHEET_EPOCH = -25_569  # December 30, 1899
_MONTH_NUMBERS = {
    name.lower(): number
    for number in range(1, 13)
    for name in (calendar.month_name[number], calendar.month_abbr[number])
} | {"sept": 9}
_ZONE = r"[a-z]{0,5}\s*([-+]\d\d:?\d*)?(\s*\(.*\))?"
_TIME = (
    r"(t\d{6}|(t|,? at |[, :])\s*\d\d?:\d\d| \d\d\.\d\d\.\d\d\b)[\d:.]*\s*([ap]\.?m\.?)?"
    rf"\s*{_ZONE}$"
)
_TIME_BEFORE_YEAR = r" \d\d:\d\d:\d\d( \S+)? (\d{4})$"  # Java's Thu Oct 24 00:00:00 EDT 2024
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})"
_UNAMBIGUOUS_FORMATS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>(?:18|19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<year>(?:18|19|20)\d\d)[-/](?P<month>\d\d)(?P<day>)",
    r"(?P<day>)(?P<month>\d\d?)[-/](?P<year>(?:18|19|20)\d\d)",
    rf"{_DAY}[-/. ]*{_MONTH_NAME}[-/., ]*{_YEAR}",
    rf"{_MONTH_NAME}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
    rf"(?P<day>){_MONTH_NAME}[-., ]+(?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}})[-/. ]{_MONTH_NAME}[-/. ]{_DAY}",
)
_FORMATS_BY_ORDER: dict[str, tuple[str, ...]] = {
    order: (
        rf"(?P<{first}>\d\d?)[-/.](?P<{second}>\d\d?)[-/.]{_YEAR}",
        rf"(?P<{first}>\d\d?)(?P<{second}>\d\d)(?P<year>(?:19|20)\d\d)",
    )
    for order, first, second in (("month-first", "month", "day"), ("day-first", "day", "month"))
} | {"year-first": (r"(?P<year>\d\d)[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",)}


class ParsedDates(NamedTuple):
    """Distinct cells as dates, and the question to ask if they could be in another order."""

    days: FloatArray
    ambiguity: AmbiguousError | None = None


def date_to_day(date: dt.date) -> float:
    return float((date - _EPOCH).days)


def day_to_date(day: float) -> dt.date:
    return _EPOCH + dt.timedelta(days=int(day))


def days_from_parts(year: FloatArray, month: FloatArray, day: FloatArray) -> FloatArray:
    """Return the date of each year, month and day, or NaN where they make no date."""
    valid = (year >= 1600) & (year <= 2400) & (month >= 1) & (month <= 12) & (day >= 1)
    valid &= (np.floor(year) == year) & (np.floor(month) == month) & (np.floor(day) == day)
    months = np.where(valid, (year - 1600) * 12 + month - 1, 0).astype(np.intp)
    start, next_start = _MONTH_STARTS[months], _MONTH_STARTS[months + 1]
    return np.where(valid & (start + day <= next_start), start + day - 1, np.nan)


def months_since_1970(days: FloatArray) -> FloatArray:
    months = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]")
    return np.where(np.isnan(days), np.nan, months.astype(np.float64))


def calendar_years(days: FloatArray) -> FloatArray:
    return np.floor(months_since_1970(days) / 12) + 1970


def calendar_months(days: FloatArray) -> FloatArray:
    return months_since_1970(days) % 12 + 1


def parse_dates(cells: TextArray, order: DateOrder) -> FloatArray:
    """Return each cell's date, or NaN where it is not one. A time of day is ignored."""
    return _read_each_way(cells, order)[order]


def _read_each_way(cells: TextArray, *orders: DateOrder) -> Readings[DateOrder]:
    cells = pc.replace_substring_regex(pc.utf8_lower(cells), rf"^{WEEKDAY}", "")
    cells = pc.replace_substring_regex(cells, _TIME_BEFORE_YEAR, r" \2")
    cells = pc.replace_substring_regex(cells, _TIME, "")
    days = _fill_in(np.full(len(cells), np.nan), cells, _UNAMBIGUOUS_FORMATS)
    return {order: _fill_in(days.copy(), cells, _FORMATS_BY_ORDER[order]) for order in orders}


def _fill_in(days: FloatArray, cells: TextArray, patterns: tuple[str, ...]) -> FloatArray:
    """Fill in the days that are still NaN, from the cells that match a pattern."""
    for pattern in patterns:
        unparsed = np.flatnonzero(np.isnan(days))
        if not len(unparsed):
            break
        parts = pc.extract_regex(cells.take(unparsed), rf"^{pattern}\s*$")
        matched = np.asarray(parts.is_valid())
        if matched.any():
            days[unparsed[matched]] = _days_from_text_parts(parts.filter(matched))
    return days


def _days_from_text_parts(parts: pa.StructArray) -> FloatArray:
    year = np.asarray(parts.field("year").cast(pa.float64()))
    months = parts.field("month").dictionary_encode()
    month_numbers = [
        float(name) if name.isdigit() else _MONTH_NUMBERS.get(name, np.nan)
        for name in months.dictionary.to_pylist()
    ]
    month = np.array(month_numbers)[np.asarray(months.indices)]
    day = pc.if_else(pc.equal(parts.field("day"), ""), "1", parts.field("day"))
    return days_from_parts(_full_year(year), month, np.asarray(day.cast(pa.float64())))


def _full_year(year: FloatArray) -> FloatArray:
    """Return each two-digit year as the latest such year up to next year."""
    next_year = dt.date.today().year + 1
    return np.where(year < 100, next_year - (next_year - year) % 100, year)


def detect_date_order(cells: TextArray) -> DateOrder | None:
    """Return the one order that the cells show (31/01/2024), or None if they leave it open."""
    orders = best_readings(_read_each_way(cells, *DATE_ORDERS))
    return orders[0] if len(orders) == 1 else None


def read_text_dates(
    column: str, uniques: TextArray, stated: DateOrder | None, hint: DateOrder | None
) -> ParsedDates:
    """Read in the stated order, or else the one that the cells show, or else the file's `hint`."""
    if stated in ("month-first", "day-first"):
        return ParsedDates(parse_dates(uniques, stated))
    readings = _read_each_way(uniques, *DATE_ORDERS)
    # A year-first file may have other columns whose dates end with the year, as in 1/31/2024.
    if stated and count_dates(readings[stated]) >= MIN_VALID_SHARE * _most_dates(readings):
        return ParsedDates(readings[stated])
    orders = best_readings(readings) or [DATE_ORDERS[0]]
    if "month-first" in orders and readings_agree(readings["month-first"], readings["day-first"]):
        return ParsedDates(readings["month-first"])  # 01/01/24 is no sign of a year-first date
    return _settle_order(column, uniques, {key: readings[key] for key in orders}, stated, hint)


def _most_dates(readings: Readings[DateOrder]) -> int:
    return max(map(count_dates, readings.values()))


def _settle_order(
    column: str,
    cells: TextArray,
    rivals: Readings[DateOrder],
    stated: DateOrder | None,
    hint: DateOrder | None,
) -> ParsedDates:
    """Choose among equally good readings by the rest of the file, or else ask."""
    if hint is not None and hint in rivals:
        return ParsedDates(rivals[hint])
    first = next(iter(rivals.values()))
    return ParsedDates(first, None if stated else order_question(column, cells, rivals))


def date_order_ambiguity(column: str, cells: TextArray) -> AmbiguousError | None:
    """Return an error that asks for the month's place, or None if no cell depends on it."""
    return order_question(column, cells, _read_each_way(cells, "month-first", "day-first"))


def days_from_numbers(numbers: FloatArray) -> FloatArray:
    """Read numbers that are used as dates. Refuses those that could be in more than one order."""
    days, ambiguity = read_numeric_dates("the column used as a date", numbers, None, None)
    if ambiguity:
        raise AppraisalError(
            f"{ambiguity} In the import settings, set the column's type to date, and its order."
        )
    return days


def read_numeric_dates(
    column: str, numbers: FloatArray, stated: DateOrder | None, hint: DateOrder | None
) -> ParsedDates:
    """Read numbers that are known to be dates, all in the one form that suits the most of them."""
    encoded = pa.array(numbers, pa.float64()).dictionary_encode()
    uniques = np.asarray(encoded.dictionary)
    uniques = np.where(np.isfinite(uniques) & (uniques != 0), uniques, np.nan)  # 0 means no date
    days, ambiguity = _read_unique_numbers(column, uniques, stated, hint)
    return ParsedDates(days[np.asarray(encoded.indices)], ambiguity)


def _read_unique_numbers(
    column: str, numbers: FloatArray, stated: DateOrder | None, hint: DateOrder | None
) -> ParsedDates:
    usual = _usual_numbers(numbers)
    filled = count_dates(numbers)
    if not filled:
        return ParsedDates(usual)
    by_order = {order: _packed_digits(numbers, order) for order in DATE_ORDERS}
    by_form = {
        "usual": usual,
        "month and year": _months_and_years(numbers),
        "decimal year": _decimal_years(numbers),
        "timestamp": _timestamps(numbers),
    }
    readings: Readings[str] = {**by_form, **{str(key): days for key, days in by_order.items()}}
    readings = {k: v for k, v in readings.items() if count_dates(v) >= MIN_VALID_SHARE * filled}
    best = best_readings(readings) if readings else ["usual"]
    if len(best) > 1 and best[0] == "usual" and not _is_recent(usual):
        del best[0]  # 11524 is January 15, 2024, not a spreadsheet's day in 1931
    if best[0] in by_form:
        return ParsedDates(by_form[best[0]])
    if stated and stated in readings:
        return ParsedDates(by_order[stated])
    rivals = {order: days for order, days in by_order.items() if order in best}
    examples = numbers if len(rivals) > 1 else numbers[:0]
    cells = pa.array([format_plain_number(number).zfill(6) for number in examples], pa.string())
    return _settle_order(column, cells, rivals, stated, hint)


def _is_recent(days: FloatArray) -> bool:
    return bool(1950 <= np.nanmedian(calendar_years(days)) <= dt.date.today().year + 1)


def _usual_numbers(numbers: FloatArray) -> FloatArray:
    """Read 20240131, 202401 and a spreadsheet's 45322, which cannot be taken for one another."""
    yyyymmdd = np.where((numbers >= 180_000) & (numbers < 210_000), numbers * 100 + 1, numbers)
    days = days_from_parts(yyyymmdd // 10_000, yyyymmdd // 100 % 100, yyyymmdd % 100)
    is_serial = (numbers >= 10_000) & (numbers < 80_000)  # 1927 to 2119, so never a bare year
    return np.where(is_serial, np.floor(numbers) + _SPREADSHEET_EPOCH, days)


def _packed_digits(numbers: FloatArray, order: DateOrder) -> FloatArray:
    """Read YYMMDD, MMDDYY, MMDDYYYY and their day-first forms, with or without a leading zero."""
    if np.nanmedian(numbers) < 10_000:  # bare years, or counts
        return np.full(len(numbers), np.nan)
    numbers = np.where(numbers > 0, numbers, np.nan)
    if order == "year-first":
        year = numbers // 10_000  # IBM's CYYMMDD writes 2024 as 124
        year = np.where(year < 100, _full_year(year), np.where(year < 200, year + 1900, np.nan))
        return days_from_parts(year, numbers // 100 % 100, numbers % 100)
    is_long = numbers >= 1e6
    rest, year = np.divmod(numbers, np.where(is_long, 10_000, 100))
    year = np.where(is_long, _modern_years(year), _full_year(year))
    first, second = np.divmod(rest, 100)
    month, day = (first, second) if order == "month-first" else (second, first)
    return days_from_parts(year, month, day)


def _modern_years(years: FloatArray) -> FloatArray:
    return np.where((years >= 1900) & (years < 2100), years, np.nan)


def _months_and_years(numbers: FloatArray) -> FloatArray:
    """Read MMYYYY. One such number alone may as well be MMDDYY on the 20th, so it is not read."""
    month, year = np.divmod(numbers, 10_000)
    day = 1.0 if count_dates(numbers) > 1 else np.nan
    return days_from_parts(_modern_years(year), month, np.full(len(numbers), day))


def _decimal_years(numbers: FloatArray) -> FloatArray:
    """Read 2024.75 as October 1. If the decimals run from .01 to .12, they number the months."""
    year = _modern_years(np.floor(numbers))
    fraction = numbers - year
    fractions = set(fraction[np.isfinite(fraction)].round(6).tolist())
    ones = np.ones(len(numbers))
    if fractions <= {0, 0.1, 0.2, 0.3, 0.4}:  # bare years, or numbered quarters
        return ones * np.nan
    if fractions <= {month / 100 for month in range(1, 13)}:
        return days_from_parts(year, np.round(fraction * 100), ones)
    if all(abs(share - round(share * 12) / 12) < 0.005 for share in fractions):  # whole months
        return days_from_parts(year, np.minimum(np.round(fraction * 12), 11) + 1, ones)
    start, end = days_from_parts(year, ones, ones), days_from_parts(year + 1, ones, ones)
    # Rounding the decimals may have put a day's start a little before its midnight.
    return np.minimum(np.floor(start + fraction * (end - start) + 0.25), end - 1)


def _timestamps(numbers: FloatArray) -> FloatArray:
    """Read 20240131093000, or the seconds, milliseconds or finer units since 1970."""
    typical = np.nanmedian(np.abs(numbers))
    if typical < 1e8:
        return np.full(len(numbers), np.nan)
    for time_digits in (6, 4):
        yyyymmdd = numbers // 10**time_digits
        days = _usual_numbers(np.where(yyyymmdd >= 1e7, yyyymmdd, np.nan))
        if count_dates(days) >= MIN_VALID_SHARE * count_dates(numbers):
            return days
    units_per_second = 1000 ** int(np.searchsorted([5e9, 5e12, 5e15], typical))
    days = np.floor(numbers / units_per_second / 86_400)
    is_placeholder = np.abs(numbers) < 10_000  # such as -1 or 9999
    return np.where((np.abs(days) < 47_000) & ~is_placeholder, days, np.nan)  # 1841 to 2098
