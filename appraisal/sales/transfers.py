"""A file's rows as transfers: each one's parcel, price and date, before any is screened out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.identity import parcel_labels
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Node
from appraisal.tables.table import Table
from appraisal.tables.text import distinct

_LONG_GAP_DAYS, _LONG_GAP_SALES = 90, 30  # time enough for that many sales, at the earlier pace
_MOST_STRAYS = 0.005  # of the sales


def latest_day(days: FloatArray) -> float:
    """Of the sales, passing over a few that stand long after the rest, as a mistyped year does."""
    days = days[~np.isnan(days)]
    strays = max(int(_MOST_STRAYS * len(days)), 1)
    if (first := len(days) - strays - 1 - _LONG_GAP_SALES) < 0:
        return float(days.max())
    last = np.sort(np.partition(days, first)[first:])
    pace = last[_LONG_GAP_SALES:-1] - last[: -1 - _LONG_GAP_SALES]
    alone = np.diff(last[_LONG_GAP_SALES:]) > np.maximum(pace, _LONG_GAP_DAYS)
    return float(last[_LONG_GAP_SALES + alone.argmax()] if alone.any() else last[-1])


@dataclass(frozen=True)
class Transfers:
    table: Table
    ids: tuple[str, ...]
    price_node: Node
    date_node: Node | None
    valuation_day: float | None

    def scope(self) -> Scope:
        day = self.valuation_day
        if day is None and self.date_node and np.isfinite(self.days).any():
            day = latest_day(self.days)
        return Scope(self.table, self.date_node, day)

    @cached_property
    def price(self) -> FloatArray:
        """NaN where it is blank or unreadable, as in days."""
        with error_context("price"):
            return self.scope().numbers(self.price_node)

    @cached_property
    def days(self) -> FloatArray:
        if self.date_node is None:
            return np.full(len(self.table), np.nan)
        with error_context("sale date"):
            return Scope(self.table).days(self.date_node)

    def needed_days(self) -> FloatArray:
        if self.date_node is None:
            raise AppraisalError("This needs the sale date. Say which column holds it.")
        return self.days

    @cached_property
    def labels(self) -> TextArray:
        return parcel_labels(self.table, self.ids)

    @cached_property
    def parcels(self) -> IntArray:
        """A number for each parcel. A row with no id is a parcel by itself."""
        codes = distinct(self.labels)[0]
        blank = np.asarray(pc.equal(pc.utf8_trim(self.labels, "-"), ""))
        return np.where(blank, -1 - np.arange(len(codes)), codes)

    @cached_property
    def repeated(self) -> BoolArray:
        """The rows whose parcel is in another row too."""
        codes = self.parcels - self.parcels.min(initial=0)
        return np.bincount(codes)[codes] > 1  # type: ignore[no-any-return]
