"""Ways to stratify sales or parcels: by a column, by value, by age or by period of sale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from appraisal import formatting
from appraisal.arrays import FloatArray, IntArray
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.labels import label_level
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.dates import day_to_date, months_since_1970
from appraisal.tables.groups import BLANK_GROUP, group_codes
from appraisal.tables.levels import natural_sort_key
from appraisal.tables.numbers import format_plain_number
from appraisal.trends.adjustment import format_month

MAX_GROUPS = 20_000
MONTHS_IN_PERIOD = {"year": 12, "quarter": 3, "month": 1}
UNKNOWN_GROUP = "(unknown)"
_AGE_BREAKS = (5, 10, 20, 30, 50, 75, 100)


@dataclass(frozen=True)
class RowGrouping:
    """An assignment of rows to nonempty groups. Rows with a blank, if any, are the last group."""

    title: str
    codes: IntArray  # each row's index into `names`
    names: tuple[str, ...]  # in display order, with codes as the file has them
    nonblank_count: int  # of the groups
    is_column: bool = False  # the title is a column's label, so it keeps its capitals
    key: str = ""  # by which a study's pages ask for it
    level_labels: tuple[str, ...] = ()  # to show in place of `names`
    breaks: tuple[float, ...] = ()  # between its bands, if it has bands

    @classmethod
    def from_keys(cls, title: str, keys: IntArray, name: Callable[[int], str]) -> Self:
        """Make a group for each key that occurs, in ascending order. A negative key is a blank."""
        blank_key = int(keys.max(initial=0)) + 1
        keys = np.where(keys < 0, blank_key, keys)
        occurs = np.bincount(keys) > 0
        present = np.flatnonzero(occurs).tolist()
        names = tuple(BLANK_GROUP if key == blank_key else name(key) for key in present)
        return cls(title, (np.cumsum(occurs) - 1)[keys], names, int(occurs[:blank_key].sum()))

    @property
    def labels(self) -> tuple[str, ...]:
        """What pages and reports call each group."""
        return self.level_labels or self.names

    @property
    def phrase(self) -> str:
        """The title for use within a sentence, as in "by value decile"."""
        return f"by {self.title if self.is_column else self.title.lower()}"


def _labeled(grouping: RowGrouping, column: Column, labels: Sequence[str] = ()) -> RowGrouping:
    """Label a column's groups. The last is called unknown if it holds values that mean that."""
    count = grouping.nonblank_count
    blank = (UNKNOWN_GROUP,) if column.unknown().any() else grouping.names[count:]
    return replace(grouping, level_labels=(*(labels or grouping.names)[:count], *blank))


def group_by_level(column: Column, dictionary: DataDictionary = NO_DICTIONARY) -> RowGrouping:
    """Make a group for each distinct value of the column, in natural order."""
    levels = column.levels()
    labels = levels.labels
    if len(labels) > MAX_GROUPS:
        raise AppraisalError(
            f"{column.name} makes {len(labels):,} groups, and the limit is {MAX_GROUPS:,}. "
            "Use bands of it, or another column."
        )
    order = sorted(range(len(labels)), key=lambda code: natural_sort_key(labels[code]))
    ranks = np.append(np.argsort(order), -1)[levels.codes]  # a blank has the code −1
    title = dictionary.label_with_unit(column.name)
    grouping = RowGrouping.from_keys(title, ranks, lambda rank: labels[order[rank]])
    level_labels = [label_level(column.name, name, dictionary) for name in grouping.names]
    return _labeled(replace(grouping, is_column=True), column, level_labels)


def _bands(
    title: str, x: FloatArray, breaks: int | Sequence[float], to_text: Callable[[float], str]
) -> RowGrouping:
    """Cut just below each break, or into that many quantiles. Equal numbers stay together."""
    sorted_x = np.sort(x[~np.isnan(x)])
    if not len(sorted_x):
        return RowGrouping.from_keys(title, np.full(len(x), -1), str)
    if isinstance(breaks, int):
        breaks = sorted_x[np.arange(1, breaks) * len(sorted_x) // breaks].tolist()
    cuts = np.unique(breaks)
    starts = np.r_[0, sorted_x.searchsorted(cuts), len(sorted_x)]

    def name(band: int) -> str:
        low = to_text(float(sorted_x[starts[band]]))
        high = to_text(float(sorted_x[starts[band + 1] - 1]))
        return low if low == high else f"{low} to {high}"

    keys = np.where(np.isnan(x), -1, cuts.searchsorted(x, "right"))
    return replace(RowGrouping.from_keys(title, keys, name), breaks=tuple(cuts.tolist()))


def group_by_bands(
    column: Column,
    breaks: int | Sequence[float] = 10,
    dictionary: DataDictionary = NO_DICTIONARY,
) -> RowGrouping:
    """Cut a column of numbers or dates at the breaks, or into that many bands of equal size."""
    is_numbered_code = column.kind == "text" and (
        2 * np.sum(~np.isnan(column.values)) > np.sum(~column.blank())
    )
    if column.kind not in ("number", "date") and not is_numbered_code:
        raise AppraisalError(f"{column.name} is not a number, so it cannot be cut into bands.")
    numbers = column.values
    are_years = not np.any((numbers > 2100) | ((numbers < 1600) & (numbers != 0)))

    def to_text(number: float) -> str:
        if column.kind == "date":
            return str(day_to_date(number))
        if are_years or (number % 1 and abs(number) < 1000):
            return format_plain_number(float(f"{number:.7g}"))
        return formatting.fixed(number)

    bands = _bands(dictionary.label_with_unit(column.name), column.numbers(), breaks, to_text)
    return _labeled(replace(bands, is_column=True), column)


def group_by_value_decile(values: FloatArray, breaks: int | Sequence[float] = 10) -> RowGrouping:
    bands = _bands("Value decile", values, breaks, formatting.dollars)
    count = bands.nonblank_count
    numbered = [f"{number}: {name}" for number, name in enumerate(bands.names[:count], 1)]
    return replace(bands, names=(*numbered, *bands.names[count:]))


def group_by_age(year_built: Column, year: int) -> RowGrouping:
    years = year_built.numbers()
    ages = np.where(years > 1000, np.maximum(year - years, 0), np.nan)  # a year of 0 means unknown
    return _labeled(_bands(f"Age in {year}", ages, _AGE_BREAKS, formatting.quantity), year_built)


def group_by_period(days: FloatArray, period: str) -> RowGrouping:
    """Group sale dates by year, quarter or month."""
    periods = months_since_1970(days) // MONTHS_IN_PERIOD[period]
    first = int(np.min(periods, initial=0, where=~np.isnan(periods)))

    def name(key: int) -> str:
        year, month = format_month((first + key) * MONTHS_IN_PERIOD[period]).split("-")
        quarter = f"{year} Q{(int(month) + 2) // 3}"
        return {"year": year, "quarter": quarter, "month": f"{year}-{month}"}[period]

    keys = np.nan_to_num(periods - first, nan=-1).astype(np.intp)
    return RowGrouping.from_keys(f"{period.capitalize()} of sale", keys, name)


def choose_period(days: FloatArray) -> str | None:
    """Return the shortest period that gives about 25 sales in each, and few enough to chart."""
    months = months_since_1970(days[~np.isnan(days)])
    if not len(months) or not np.ptp(months):
        return None
    if not np.ptp(months % 12):  # only the years are known
        return "year"
    max_periods = np.clip(len(months) / 25, 4, 40)
    for period in ("month", "quarter"):
        if np.ptp(months) / MONTHS_IN_PERIOD[period] < max_periods:
            return period
    return "year"


def group_by_all(title: str, groupings: Sequence[RowGrouping], min_size: int) -> RowGrouping:
    """Group rows that agree in every grouping. Those with a blank, or too few alike, are blank."""
    codes = group_codes(*(grouping.codes for grouping in groupings))
    is_grouped = np.bincount(codes)[codes] >= min_size
    for grouping in groupings:
        is_grouped &= grouping.codes < grouping.nonblank_count
    examples = np.zeros(int(codes.max()) + 1, np.intp)  # one row of each combination
    examples[codes] = np.arange(len(codes))
    order = np.lexsort([grouping.codes[examples] for grouping in reversed(groupings)])
    name_parts = []
    for grouping in groupings:
        labels = np.array([f"{grouping.title} {label}" for label in grouping.labels], object)
        name_parts.append(labels[grouping.codes[examples[order]]])
    keys = np.where(is_grouped, np.argsort(order)[codes], -1)
    return RowGrouping.from_keys(title, keys, lambda key: "; ".join([p[key] for p in name_parts]))
