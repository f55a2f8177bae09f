"""Ways of dividing sales or parcels into groups."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from appraisal import formatting
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.dates import date_of, months_since_1970
from appraisal.tables.groups import BLANK_GROUP, group_codes
from appraisal.tables.levels import natural_order
from appraisal.tables.numbers import plain_number
from appraisal.trends.adjustment import month_name

MAX_GROUPS = 20_000
LIKE = "Like properties"
PERIODS = {"year": 12, "quarter": 3, "month": 1}
_AGE_CUTS = (5, 10, 20, 30, 50, 75, 100)


@dataclass(frozen=True)
class Grouping:
    title: str
    codes: IntArray  # each row's place in names
    names: tuple[str, ...]  # in the order to show them; each has a row

    @property
    def by(self) -> str:
        """The title within a sentence. A column's name keeps its own spelling."""
        ours = re.fullmatch(rf"Value decile|{LIKE}|Age in \d+|\w+ of sale", self.title)
        return f"by {self.title.lower() if ours else self.title}"

    @classmethod
    def of(cls, title: str, keys: IntArray, name: Callable[[int], str]) -> Self:
        """In the order of the keys. A key below zero is a blank, and those come last."""
        blank = int(keys.max(initial=0)) + 1
        keys = np.where(keys < 0, blank, keys)
        occurs = np.bincount(keys) > 0
        found = np.flatnonzero(occurs).tolist()
        names = tuple(BLANK_GROUP if key == blank else name(key) for key in found)
        return cls(title, (np.cumsum(occurs) - 1)[keys], names)


def by_level(column: Column) -> Grouping:
    levels = column.levels()
    labels = levels.labels
    if len(labels) > MAX_GROUPS:
        raise AppraisalError(
            f"{column.name} makes {len(labels):,} groups, and the limit is {MAX_GROUPS:,}. "
            "Use bands of it, or another column."
        )
    order = sorted(range(len(labels)), key=lambda code: natural_order(labels[code]))
    places = np.append(np.argsort(order), -1)
    return Grouping.of(column.name, places[levels.codes], lambda place: labels[order[place]])


def by_bands(
    title: str, x: FloatArray, parts: int | Sequence[float], show: Callable[[float], str]
) -> Grouping:
    """Bands of about equal counts, or cut below the given numbers. Equal numbers stay together."""
    known = np.sort(x[~np.isnan(x)])
    if not len(known):
        return Grouping.of(title, np.full(len(x), -1), str)
    if isinstance(parts, int):
        parts = known[np.arange(1, parts) * len(known) // parts].tolist()
    cuts = np.unique(parts)
    firsts = np.r_[0, known.searchsorted(cuts), len(known)]

    def name(band: int) -> str:
        ends = known[[firsts[band], firsts[band + 1] - 1]].tolist()
        return " to ".join(dict.fromkeys(map(show, ends)))

    return Grouping.of(title, np.where(np.isnan(x), -1, cuts.searchsorted(x, "right")), name)


def by_number(column: Column, parts: int = 10) -> Grouping:
    if column.kind not in ("number", "date"):
        raise AppraisalError(f"{column.name} is not a number, so it cannot be cut into bands.")

    years = not np.any((column.values > 2100) | ((column.values < 1600) & (column.values != 0)))

    def show(number: float) -> str:
        if column.kind == "date":
            return str(date_of(number))
        if years or (number % 1 and abs(number) < 1000):
            return plain_number(float(f"{number:.7g}"))
        return formatting.fixed(number)

    return by_bands(column.name, column.numbers(), parts, show)


def by_worth(worth: FloatArray, parts: int = 10) -> Grouping:
    bands = by_bands("Value decile" if parts == 10 else "Value", worth, parts, formatting.dollars)
    names = [n if n == BLANK_GROUP else f"{at}: {n}" for at, n in enumerate(bands.names, 1)]
    return replace(bands, names=tuple(names))


def by_age(built: Column, year: int) -> Grouping:
    """A year built of zero is how many offices say that they do not know it."""
    years = built.numbers()
    ages = np.where(years > 1000, np.maximum(year - years, 0), np.nan)
    return by_bands(f"Age in {year}", ages, _AGE_CUTS, formatting.quantity)


def by_period(days: FloatArray, period: str) -> Grouping:
    steps = months_since_1970(days) // PERIODS[period]
    first = int(np.min(steps, initial=0, where=~np.isnan(steps)))

    def name(step: int) -> str:
        year, month = month_name((first + step) * PERIODS[period]).split("-")
        quarter = f"{year} Q{(int(month) + 2) // 3}"
        return {"year": year, "quarter": quarter, "month": f"{year}-{month}"}[period]

    keys = np.nan_to_num(steps - first, nan=-1).astype(np.intp)
    return Grouping.of(f"{period.capitalize()} of sale", keys, name)


def fitting_period(days: FloatArray) -> str | None:
    """The shortest that leaves a fair number of sales in each, and few enough to chart."""
    months = months_since_1970(days[~np.isnan(days)])
    if not len(months) or not np.ptp(months):
        return None
    if not np.ptp(months % 12):  # only the years are known
        return "year"
    most = np.clip(len(months) / 25, 4, 40)
    return next((p for p in ("month", "quarter") if np.ptp(months) / PERIODS[p] < most), "year")


def crossed(title: str, groupings: Sequence[Grouping], fewest: int) -> Grouping:
    """Rows alike in every way. Those with a blank, or too few like them, are the blank group."""
    codes = group_codes(*(each.codes for each in groupings))
    wanted = np.bincount(codes)[codes] >= fewest
    for each in groupings:
        wanted &= (each.codes < len(each.names) - 1) | (each.names[-1] != BLANK_GROUP)
    example = np.zeros(int(codes.max()) + 1, np.intp)
    example[codes] = np.arange(len(codes))
    order = np.lexsort([each.codes[example] for each in reversed(groupings)])
    words = [
        np.array([f"{each.title} {name}" for name in each.names], object)[
            each.codes[example[order]]
        ]
        for each in groupings
    ]
    keys = np.where(wanted, np.argsort(order)[codes], -1)
    return Grouping.of(title, keys, lambda place: "; ".join([each[place] for each in words]))
