"""How prices are to be brought to the valuation date, and the index that does it."""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.tables import dates
from appraisal.tables.numbers import read_numbers
from appraisal.tables.table import Table

EVERYWHERE = ""
METHODS = {
    "regression": "Regression",
    "ratio": "Ratio trend",
    "resales": "Resales",
    "rate": "A stated monthly rate",
    "factors": "The office's own factors",
}
# The months between the places where the trend may bend.
SHAPES = {"straight": None, "yearly": 12, "quarterly": 3, "monthly": 1}


@dataclass(frozen=True, kw_only=True)
class TimeAdjustment:
    method: Literal["regression", "ratio", "resales", "rate", "factors"]
    shape: Literal["best", "straight", "yearly", "quarterly", "monthly"] = "best"
    by: str | None = None  # the market area
    columns: tuple[str, ...] = ()  # regression: the characteristics to hold constant
    value: str | None = None  # ratio: a value that was set for all parcels at one date
    rate: float | None = None  # rate: percent a month
    # factors: for each area ("" is all the rest), what to multiply each month's prices by
    factors: dict[str, dict[str, float]] = field(default_factory=dict)
    reason: str = ""

    def __post_init__(self) -> None:
        if self.method == "ratio" and not self.value:
            raise AppraisalError("A ratio trend needs a column of prior values.")
        if self.method == "rate" and (self.rate is None or not -50 < self.rate < 50):
            raise AppraisalError("Give the rate in percent a month, such as 0.4.")
        if self.method == "factors":
            given = [pair for months in self.factors.values() for pair in months.items()]
            if not given:
                raise AppraisalError("Give a factor for each month, such as: 2024-01, 1.052")
            for month, factor in given:
                if (
                    not re.fullmatch(r"(19|20)\d\d-(0[1-9]|1[0-2])", month)
                    or not 0.01 < factor < 50
                ):
                    raise AppraisalError(f"{month}, {factor:g} should read like: 2024-01, 1.052")
            if set(self.factors) != {EVERYWHERE} and not self.by:
                raise AppraisalError("The factors name market areas. Say which column holds those.")

    def describe(self) -> str:
        if self.method == "rate":
            return f"{formatting.quantity(self.rate or 0)}% a month"
        parts = [METHODS[self.method], *[shape_in_words(self.shape)] * (self.method != "factors")]
        return ", ".join(parts + [f"by {self.by}"] * bool(self.by))


def shape_in_words(shape: str) -> str:
    plain = {"best": "shaped by the sales", "straight": "a straight line"}
    return plain.get(shape, f"bending {shape}")


def month_name(month: int) -> str:
    """Months are counted from January 1970."""
    return str(np.datetime64(month, "M"))


@dataclass(frozen=True)
class TimeIndex:
    first_month: int
    by: str | None
    # For each area, and for EVERYWHERE else: month by month, the valuation date's price level
    # over that month's. NaN where the office gave none.
    factors: dict[str, tuple[float, ...]]
    evidence: int  # the sales or pairs behind it
    notes: tuple[str, ...] = ()
    shape: str = ""  # where it was estimated

    @property
    def months(self) -> list[str]:
        return [month_name(self.first_month + at) for at in range(len(self.factors[EVERYWHERE]))]

    def lookup(self, days: FloatArray, table: Table) -> FloatArray:
        """NaN for a blank date. Before and after the index, the market is taken as flat."""
        areas = [area for area in self.factors if area != EVERYWHERE]
        grid = np.array([self.factors[area] for area in (*areas, EVERYWHERE)])
        row = table.column(self.by).levels().positions_in(areas) if self.by else np.array(-1)
        month = np.nan_to_num(dates.months_since_1970(days) - self.first_month)
        found = grid[np.maximum(row, -1), np.clip(month, 0, grid.shape[1] - 1).astype(np.intp)]
        return np.where(np.isnan(days), np.nan, found)

    def factors_for(self, days: FloatArray, table: Table) -> FloatArray:
        factors = self.lookup(days, table)
        if len(lacking := np.flatnonzero(np.isnan(factors))):
            months = np.unique(dates.months_since_1970(days[lacking])).astype(int).tolist()
            names = formatting.comma_list([month_name(month) for month in months])
            raise AppraisalError(
                f"There is no factor for {formatting.pluralize(len(lacking), 'sale')}, such as row "
                f"{table.row_numbers[lacking[0]]}, in {names}"
                ". Add the factors, or leave those sales out."
            )
        return factors

    def monthly_rate(self, area: str = EVERYWHERE) -> float:
        """The average change in price, in percent a month."""
        factors = np.array(self.factors[area])
        known = np.flatnonzero(~np.isnan(factors))
        if len(known) < 2:
            return np.nan
        rise = factors[known[0]] / factors[known[-1]]
        return float(100 * (rise ** (1 / (known[-1] - known[0])) - 1))


def parse_factors(text: str) -> dict[str, dict[str, float]]:
    """From lines of a month, a factor and perhaps an area, as pasted from a spreadsheet."""
    factors: dict[str, dict[str, float]] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or (number == 1 and not re.search(r"\d", line)):
            continue
        mark = next((mark for mark in "\t;," if mark in line), None)
        month, factor, area, *_ = [*(cell.strip() for cell in line.split(mark, 2)), "", ""]
        day = dates.read_dates(pa.array([month]), "month-first")[0]
        cells = pa.array([factor])
        value = read_numbers(cells, "comma" if "," in factor else "point")[0]
        if np.isnan(day + value):
            raise AppraisalError(f'Line {number}, "{line[:40]}", should read like: 2024-01, 1.052')
        name = month_name(int(dates.months_since_1970(np.array([day]))[0]))
        if name in factors.setdefault(area, {}):
            raise AppraisalError(f"Line {number} gives {name} a second factor.")
        factors[area][name] = float(value)
    return factors
