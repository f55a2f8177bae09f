"""A sales file's rows, each with a parcel, price and date, before any is screened out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.identity import read_parcel_ids
from appraisal.formula.syntax import Node
from appraisal.sales.stray_dates import latest_sale_day
from appraisal.tables.dates import calendar_years
from appraisal.tables.table import Table
from appraisal.tables.text import factorize_text

DAYS_PER_MONTH = 365.25 / 12
_MAX_INTEGER_DIGITS = 18


@dataclass(frozen=True)
class Transfers:
    """Every row of an edited table. `price` and `days` are NaN where blank or unreadable."""

    table: Table
    id_expressions: tuple[str, ...]  # an expression for each part of the parcel id
    price_node: Node
    date_node: Node | None
    valuation_day: float | None
    dictionary: DataDictionary

    def evaluator(self) -> Evaluator:
        day = self.valuation_day
        if day is None and self.date_node and np.isfinite(self.days).any():
            day = latest_sale_day(self.days)
        return Evaluator(self.table, self.date_node, day)

    @cached_property
    def price(self) -> FloatArray:
        with error_context("price"):
            return self.evaluator().numbers(self.price_node)

    @cached_property
    def days(self) -> FloatArray:
        if self.date_node is None:
            return np.full(len(self.table), np.nan)
        with error_context("sale date"):
            return Evaluator(self.table).days(self.date_node)

    def require_days(self) -> FloatArray:
        """Return `days`, or raise AppraisalError if no column is named as the sale date."""
        if self.date_node is None:
            raise AppraisalError("This needs the sale date. Say which column holds it.")
        return self.days

    @cached_property
    def years(self) -> FloatArray:
        """The year of each sale. Raises AppraisalError as `require_days` does."""
        return calendar_years(self.require_days())

    @cached_property
    def parcel_ids(self) -> TextArray:
        return read_parcel_ids(self.table, self.id_expressions)

    @cached_property
    def parcel_codes(self) -> IntArray:
        """An integer code for each row's parcel. Each row with no id gets a code to itself."""
        if (numbers := self._id_numbers()) is not None:
            return np.asarray(pd.factorize(numbers)[0])
        codes = factorize_text(self.parcel_ids)[0]
        blank = np.asarray(pc.equal(pc.utf8_trim(self.parcel_ids, "-"), ""))
        return np.where(blank, -1 - np.arange(len(codes)), codes)

    def _id_numbers(self) -> IntArray | None:
        """Return the ids as integers if all have the same number of digits. Those hash faster."""
        ids = self.parcel_ids
        shortest, longest = pc.min_max(pc.binary_length(ids)).as_py().values()
        if shortest != longest or not 0 < (longest or 0) <= _MAX_INTEGER_DIGITS:
            return None
        if not pc.all(pc.ascii_is_decimal(ids)).as_py():
            return None
        return np.asarray(ids.cast(pa.int64()))

    @cached_property
    def has_repeated_parcel(self) -> BoolArray:
        codes = self.parcel_codes - self.parcel_codes.min(initial=0)
        return np.asarray(np.bincount(codes)[codes] > 1)
