"""Time adjustments: the method that the appraiser chooses, and the monthly index that results."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
import tomli_w

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.errors import AppraisalError
from appraisal.serialization import stored_as, to_data
from appraisal.tables import dates
from appraisal.tables.numbers import parse_numbers
from appraisal.tables.table import Table

ALL_AREAS = ""  # the key of the overall trend, which serves any area that lacks its own
TIME_METHODS = {
    "regression": "Regression",
    "ratio": "Ratio trend",
    "resales": "Resales",
    "rate": "A stated monthly rate",
    "factors": "The office's own factors",
}
_SHAPE_PHRASES = {"best": "shaped by the sales", "straight": "a straight line"}
# What a regression holds constant by default. A second meaning stands in if the first is absent.
_CONTROL_MEANINGS = (
    (Meaning.LIVING_AREA, Meaning.FLOOR_AREA),
    (Meaning.LOT_SIZE,),
    (Meaning.YEAR_BUILT, Meaning.AGE),
    (Meaning.GRADE,),
    (Meaning.PROPERTY_CLASS,),
    (Meaning.NEIGHBORHOOD, Meaning.DISTRICT),
)
_MONTH = re.compile(r"(19|20)\d\d-(0[1-9]|1[0-2])")


@dataclass(frozen=True, kw_only=True)
class TimeAdjustment:
    """A method of adjusting prices to the valuation date, with its settings."""

    method: Literal["regression", "ratio", "resales", "rate", "factors"]
    shape: Literal["best", "straight", "yearly", "quarterly", "monthly"] = "best"
    by: str | None = None  # the market area
    columns: tuple[str, ...] = ()  # regression: the characteristics to hold constant
    value: str | None = None  # ratio: a value that was set for all parcels at one date
    rate: float | None = None  # rate: percent a month
    # factors: the multiplier of each month's prices, by area and then by month
    factors: dict[str, dict[str, float]] = field(default_factory=dict)
    reason: str = ""

    def __post_init__(self) -> None:
        if self.method == "ratio" and not self.value:
            raise AppraisalError("A ratio trend needs a column of prior values.")
        if self.method == "rate" and (self.rate is None or not -50 < self.rate < 50):
            raise AppraisalError("Give the rate in percent a month, such as 0.4.")
        if self.method == "factors":
            pairs = [pair for months in self.factors.values() for pair in months.items()]
            if not pairs:
                raise AppraisalError("Give a factor for each month, such as: 2024-01, 1.052")
            for month, factor in pairs:
                if not (_MONTH.fullmatch(month) and 0.01 < factor < 50):
                    raise AppraisalError(f"{month}, {factor:g} should read like: 2024-01, 1.052")
            if set(self.factors) != {ALL_AREAS} and not self.by:
                raise AppraisalError("The factors name market areas. Say which column holds those.")

    @property
    def is_stated(self) -> bool:
        """Whether the office gave it, so that nothing is estimated from the sales."""
        return self.method in ("rate", "factors")

    def describe(self) -> str:
        if self.method == "rate":
            return f"{formatting.quantity(self.rate or 0)}% a month"
        text = TIME_METHODS[self.method]
        if self.method != "factors":
            text += ", " + _SHAPE_PHRASES.get(self.shape, f"bending {self.shape}")
        return f"{text}, by {self.by}" if self.by else text

    def as_toml(self) -> str:
        """Return the section of a specification that gives this adjustment."""
        return tomli_w.dumps({"time": to_data(self, without_defaults=True)})


def format_month(month: int) -> str:
    """Format a count of months since January 1970, as in 2024-01."""
    return str(np.datetime64(month, "M"))


@dataclass(frozen=True)
class TimeIndex:
    """A factor for each month: the price level at the valuation date ÷ that of the month."""

    first_month: int  # counted from January 1970
    by: str | None  # the column of market areas
    factors: dict[str, tuple[float, ...]]  # by area; NaN for a month that the office left out
    observation_count: Annotated[int, stored_as("evidence")]  # the sales or pairs behind it
    notes: tuple[str, ...] = ()
    shape: str = ""  # empty unless it was estimated

    @property
    def months(self) -> list[str]:
        return [format_month(self.first_month + i) for i in range(len(self.factors[ALL_AREAS]))]

    def lookup(self, days: FloatArray, table: Table) -> FloatArray:
        """Return each row's factor, or NaN if it is undated. Outside the index, prices are flat."""
        areas = [area for area in self.factors if area != ALL_AREAS]
        grid = np.array([self.factors[area] for area in (*areas, ALL_AREAS)])
        row = table.column(self.by).levels().positions_in(areas) if self.by else np.array(-1)
        month = np.nan_to_num(dates.months_since_1970(days) - self.first_month)
        column = np.clip(month, 0, grid.shape[1] - 1).astype(np.intp)
        return np.where(np.isnan(days), np.nan, grid[np.maximum(row, -1), column])  # -1 is overall

    def require_factors(self, days: FloatArray, table: Table) -> FloatArray:
        """Return each row's factor, or raise AppraisalError if any row has none."""
        factors = self.lookup(days, table)
        lacking = np.flatnonzero(np.isnan(factors))
        if len(lacking):
            months = np.unique(dates.months_since_1970(days[lacking])).astype(int).tolist()
            names = formatting.comma_list([format_month(month) for month in months])
            raise AppraisalError(
                f"There is no factor for {formatting.pluralize(len(lacking), 'sale')}, such as row "
                f"{table.row_numbers[lacking[0]]}, in {names}. "
                "Add the factors, or leave those sales out."
            )
        return factors

    def monthly_rate(self, area: str = ALL_AREAS) -> float:
        """Return the compound rate of change from the first month to the last, in percent."""
        factors = np.array(self.factors[area])
        known = np.flatnonzero(~np.isnan(factors))
        if len(known) < 2:
            return np.nan
        rise = factors[known[0]] / factors[known[-1]]
        return float(100 * (rise ** (1 / (known[-1] - known[0])) - 1))


def parse_time_factors(text: str) -> dict[str, dict[str, float]]:
    """Parse lines of a month, a factor and an optional area, as pasted from a spreadsheet."""
    factors: dict[str, dict[str, float]] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        is_heading = number == 1 and not re.search(r"\d", line)
        if not line or is_heading:
            continue
        separator = next((mark for mark in "\t;," if mark in line), None)
        cells = [cell.strip() for cell in line.split(separator, 2)]
        month, factor, area = [*cells, "", ""][:3]
        day = dates.parse_dates(pa.array([month]), "month-first")[0]
        value = parse_numbers(pa.array([factor]), "comma" if "," in factor else "point")[0]
        if np.isnan(day) or np.isnan(value):
            raise AppraisalError(f'Line {number}, "{line[:40]}", should read like: 2024-01, 1.052')
        name = format_month(int(dates.months_since_1970(np.array([day]))[0]))
        if name in factors.setdefault(area, {}):
            raise AppraisalError(f"Line {number} gives {name} a second factor.")
        factors[area][name] = float(value)
    return factors


def suggest_trend_controls(dictionary: DataDictionary, usable: Collection[str]) -> tuple[str, ...]:
    """Return those of the usable columns that most change the mix of what sells."""
    controls = []
    for meanings in _CONTROL_MEANINGS:
        names = [name for meaning in meanings for name in dictionary.find_all(meaning)]
        controls += [name for name in names if name in usable][:1]
    return tuple(controls)


def alternative_time_methods(
    chosen: TimeAdjustment, controls: tuple[str, ...], prior_value: str
) -> list[TimeAdjustment]:
    """Return the other estimated methods, with the same shape, to check the chosen one against."""
    methods = [TimeAdjustment(method="regression", shape=chosen.shape, columns=controls)]
    if prior_value:
        methods.append(TimeAdjustment(method="ratio", shape=chosen.shape, value=prior_value))
    methods.append(TimeAdjustment(method="resales", shape=chosen.shape))
    return [time for time in methods if time.method != chosen.method]
