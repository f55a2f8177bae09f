"""The rules that leave transfers out of a sample. Each sees the rows that earlier ones kept."""

import datetime as dt
from dataclasses import dataclass, replace
from typing import Annotated, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pydantic

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import rows_of_parcels, without_zeros
from appraisal.formula.scope import EARLIEST_YEAR
from appraisal.formula.syntax import columns_in, label
from appraisal.preparation.edits import Recode
from appraisal.preparation.join import records_column
from appraisal.sales.transfers import Transfers
from appraisal.tables.dates import date_of, day_of, year_of
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.levels import fold
from appraisal.tables.names import name_key
from appraisal.tables.text import distinct, matches

_DAYS_IN_A_MONTH = 365.25 / 12
FEWEST_TO_TRIM = 10
_NO_DEED = r"^[0\W]*$"


@dataclass(frozen=True, kw_only=True)
class _Screen:
    reason: str = ""


def _outside(values: FloatArray, least: float | None, most: float | None) -> BoolArray:
    """A blank is outside any limits."""
    low, high = -np.inf if least is None else least, np.inf if most is None else most
    return ~((values >= low) & (values <= high))


def _check_limits(least: float | None, most: float | None) -> None:
    if least is None and most is None:
        raise AppraisalError("Give a lower limit, an upper limit or both.")
    if least is not None and most is not None and least > most:
        raise AppraisalError("The lower limit is above the upper one.")


def _beyond(under: str, least: str | None, over: str, most: str | None) -> str:
    return " or ".join(f"{word} {limit}" for word, limit in ((under, least), (over, most)) if limit)


@dataclass(frozen=True, kw_only=True)
class Codes(_Screen):
    rule: Literal["codes"] = "codes"
    column: str
    valid: tuple[str, ...]  # an empty one stands for a blank

    def describe(self) -> str:
        codes = formatting.comma_list([code or "blank" for code in self.valid]).replace(
            " and ", " or "
        )
        return f"{self.column} is not {codes}"

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        levels = sales.table.column(self.column).levels()
        return (levels.positions_in(self.valid) < 0) & ~((levels.codes < 0) & ("" in self.valid))


@dataclass(frozen=True, kw_only=True)
class Prices(_Screen):
    rule: Literal["prices"] = "prices"
    least: float | None = None
    most: float | None = None

    def __post_init__(self) -> None:
        _check_limits(self.least, self.most)

    def describe(self) -> str:
        least, most = (
            None if n is None else formatting.dollars(n) for n in (self.least, self.most)
        )
        return f"Price {_beyond('under', least, 'over', most)}, or no price"

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        return _outside(sales.price, self.least, self.most)


@dataclass(frozen=True, kw_only=True)
class Duplicates(_Screen):
    rule: Literal["duplicates"] = "duplicates"

    def describe(self) -> str:
        return "Repeats an earlier row's parcel, date and price"

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        rows, found = np.flatnonzero(kept & sales.repeated), np.zeros(len(kept), bool)
        keys = (key[rows] for key in (sales.parcels, sales.days, sales.price))
        found[rows] = ~is_first(group_codes(*keys))
        return found


@dataclass(frozen=True, kw_only=True)
class MultiParcel(_Screen):
    """Equal price and date alone prove nothing in a large county, so a deed must be named."""

    rule: Literal["multi-parcel"] = "multi-parcel"
    deed: tuple[str, ...]
    same_price: bool = False  # for a file with no deed number, whose block or street stands in

    def __post_init__(self) -> None:
        if not self.deed:
            raise AppraisalError("Say which column identifies the deed.")

    def describe(self) -> str:
        shared = formatting.comma_list([*self.deed, "date", *["price"] * self.same_price])
        return f"Several parcels share its {shared}"

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        """Of all the rows: a deed covers its other parcels even if they are already left out."""
        keys, known = [sales.days, *[sales.price] * self.same_price], np.ones(len(kept), bool)
        for name in self.deed:
            codes, spellings = distinct(sales.table.column(name).text)
            known &= ~np.append(matches(spellings, _NO_DEED), True)[codes]
            keys.append(codes.astype(np.float64))
        deeds = group_codes(*keys)
        parcels = np.bincount(deeds[is_first(group_codes(deeds, sales.parcels))])
        return known & (parcels[deeds] > 1)


@dataclass(frozen=True, kw_only=True)
class Resales(_Screen):
    rule: Literal["resales"] = "resales"
    months: Annotated[int, pydantic.Field(ge=1, le=1200)] = 6
    both: bool = False  # by default the later sale stays, since the record describes it

    def describe(self) -> str:
        which = "Sold twice" if self.both else "Sold again"
        return f"{which} within {formatting.pluralize(self.months, 'month')}"

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        days, rows = sales.needed_days(), np.flatnonzero(kept & sales.repeated)
        rows = rows[np.lexsort((sales.price[rows], days[rows], sales.parcels[rows]))]
        soon = np.diff(days[rows]) <= self.months * _DAYS_IN_A_MONTH
        quick = soon & (np.diff(sales.parcels[rows]) == 0)
        found = np.zeros(len(kept), bool)
        found[rows[:-1][quick]] = True
        found[rows[1:][quick & self.both]] = True
        return found


@dataclass(frozen=True, kw_only=True)
class Window(_Screen):
    rule: Literal["dates"] = "dates"
    first: dt.date | None = None
    last: dt.date | None = None

    def __post_init__(self) -> None:
        _check_limits(*self._days())

    def _days(self) -> list[float | None]:
        return [day_of(date) if date else None for date in (self.first, self.last)]

    def describe(self) -> str:
        first, last = (f"{d.day} {d:%B %Y}" if d else None for d in (self.first, self.last))
        return f"Sold {_beyond('before', first, 'after', last)}, or undated"

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        return _outside(sales.needed_days(), *self._days())


@dataclass(frozen=True, kw_only=True)
class Range(_Screen):
    rule: Literal["range"] = "range"
    column: str
    least: float | None = None
    most: float | None = None

    def __post_init__(self) -> None:
        _check_limits(self.least, self.most)

    def describe(self) -> str:
        if self.column.startswith(records_column("")) and (self.least, self.most) == (1, None):
            return f"No match in {self.column.removeprefix(records_column(''))}"
        least, most = (
            None if n is None else formatting.quantity(n) for n in (self.least, self.most)
        )
        return f"{self.column} is {_beyond('under', least, 'over', most)}, or not a number"

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        return _outside(sales.table.column(self.column).numbers(), self.least, self.most)


@dataclass(frozen=True, kw_only=True)
class BuiltAfter(_Screen):
    rule: Literal["built-after"] = "built-after"
    column: str
    land: bool = False  # the other way about: it is a building that was there which spoils the sale

    def describe(self) -> str:
        return f"{self.column} is {'in or before' if self.land else 'after'} the year of the sale"

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        built, sold = sales.table.column(self.column).numbers(), year_of(sales.needed_days())
        return (built >= EARLIEST_YEAR) & (built <= sold) if self.land else built > sold


@dataclass(frozen=True, kw_only=True)
class Condition(_Screen):
    rule: Literal["condition"] = "condition"
    keep: str

    def __post_init__(self) -> None:
        parse_expression(self.keep)

    def describe(self) -> str:
        return f"Does not meet {label(parse_expression(self.keep))}"

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        return sales.scope().truths(parse_expression(self.keep)) != 1  # type: ignore[no-any-return]


@dataclass(frozen=True, kw_only=True)
class Outliers(_Screen):
    rule: Literal["outliers"] = "outliers"
    measure: Literal["price", "per-unit", "ratio"] = "price"
    column: str | None = None  # the units that the price is per, or the value over it
    method: Literal["iqr", "sd"] = "iqr"
    multiple: Annotated[float, pydantic.Field(gt=0, le=100)] = 3
    log: bool = True  # so that half the usual price is as odd as double
    by: str | None = None

    def __post_init__(self) -> None:
        if self.measure != "price" and not self.column:
            raise AppraisalError("Choose the column of units or of values.")

    def describe(self) -> str:
        what = {"price": "Price", "per-unit": f"Price per {self.column}"}
        spread = "interquartile ranges" if self.method == "iqr" else "standard deviations"
        return (
            f"{what.get(self.measure, f'{self.column} ÷ price')} is over "
            f"{formatting.quantity(self.multiple)} {spread} out{', in logs' * self.log}"
            f"{f', within its {self.by}' * bool(self.by)}"
        )

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        """One pass. A row that has no measure, or too few others to compare with, stays."""
        with np.errstate(all="ignore"):
            measure = sales.price
            if self.column and self.measure != "price":
                other = sales.table.column(self.column).numbers()
                other = np.where(other > 0, other, np.nan)
                measure = measure / other if self.measure == "per-unit" else other / measure
            measure = np.log(measure) if self.log else measure
        values = pd.Series(np.where(kept & np.isfinite(measure), measure, np.nan))
        codes = sales.table.column(self.by).levels().codes if self.by else np.zeros(len(kept))
        groups = values.groupby(codes)
        if self.method == "iqr":
            low, high = (groups.transform("quantile", share) for share in (0.25, 0.75))
            spread = high - low
        else:
            low = high = groups.transform("mean")
            spread = groups.transform("std")
        out = (values < low - self.multiple * spread) | (values > high + self.multiple * spread)
        return (out & (spread > 0) & (groups.transform("count") >= FEWEST_TO_TRIM)).to_numpy()


@dataclass(frozen=True)
class Sale:
    """Known by what it is, not by its row, so that it is found again in next year's file."""

    parcel: str
    date: dt.date | None = None
    price: float | None = None


@dataclass(frozen=True, kw_only=True)
class Chosen(_Screen):
    rule: Literal["sales"] = "sales"
    sales: tuple[Sale, ...]

    def describe(self) -> str:
        parcels = [sale.parcel for sale in self.sales[:3]]
        return f"Chosen by the appraiser: {formatting.comma_list(parcels, total=len(self.sales))}"

    def excludes(self, sales: Transfers, kept: BoolArray) -> BoolArray:
        """A sale whose price or date has been corrected since is known by the other of the two."""
        parcels = [sale.parcel for sale in self.sales]
        rows = rows_of_parcels(sales.labels, parcels)
        of_parcel: dict[str, dict[int, Sale]] = {}
        for row, key in zip(
            rows.tolist(), without_zeros(sales.labels.take(rows)).to_pylist(), strict=True
        ):
            of_parcel.setdefault(key, {})[row] = sale_at(sales, row)
        found = np.zeros(len(kept), bool)
        for sale, key in zip(
            self.sales, without_zeros(pa.array(parcels, pa.string())).to_pylist(), strict=True
        ):
            likeness = {
                row: (sale.date == other.date) + (sale.price == other.price)
                if sale != Sale(sale.parcel)
                else 2
                for row, other in of_parcel.get(key, {}).items()
            }
            best = max([1, *likeness.values()])
            found[[row for row, alike in likeness.items() if alike == best]] = True
        return found


def sale_at(sales: Transfers, position: int) -> Sale:
    day, price = sales.days[position], sales.price[position]
    return Sale(
        sales.labels[position].as_py(),
        None if np.isnan(day) else date_of(day),
        None if np.isnan(price) else float(price),
    )


# In the order in which they apply, whatever the order in which they were added. Resales come
# before the window so that a sale just outside it still counts; the appraiser's own choices come
# after the outliers so that they do not move the fences.
AnyScreen: TypeAlias = (
    Codes
    | Prices
    | Duplicates
    | MultiParcel
    | Resales
    | Window
    | Range
    | BuiltAfter
    | Condition
    | Outliers
    | Chosen
)
Screen: TypeAlias = Annotated[AnyScreen, pydantic.Discriminator("rule")]


def stage(screen: Screen) -> int:
    return get_args(AnyScreen).index(type(screen))


def columns_of_rule(screen: Screen) -> list[str]:
    """The columns, beyond the id, price and date, that decide a row's fate."""
    if isinstance(screen, Condition):
        return columns_in(parse_expression(screen.keep))
    named = (getattr(screen, key, None) for key in ("column", "by"))
    return [*filter(None, named), *getattr(screen, "deed", ())]


def following(screen: Screen, recode: Recode) -> Screen:
    """A rule that keeps some codes keeps them under their new names too."""
    if not isinstance(screen, Codes) or name_key(screen.column) != name_key(recode.column):
        return screen
    kept = set(map(fold, screen.valid))
    renamed = [new for old, new in recode.levels.items() if fold(old) in kept]
    return replace(screen, valid=tuple(dict.fromkeys([*screen.valid, *renamed])))
