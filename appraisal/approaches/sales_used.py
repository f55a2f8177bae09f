"""What every form checks, records and reports about the sales that it used."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from appraisal import formatting
from appraisal.approaches.coverage import MAX_CLASS_CODES, Coverage, find_coverage
from appraisal.approaches.time_checks import time_notes
from appraisal.arrays import FloatArray
from appraisal.dictionary.meanings import Meaning
from appraisal.errors import AppraisalError
from appraisal.formula.functions import parse_expression
from appraisal.formula.spelling import misspelling_warnings
from appraisal.formula.syntax import Name, columns_in
from appraisal.sales.doubtful_sales import DoubtfulSales, find_later_sales, find_unscreened_sales
from appraisal.sales.screen_rules import CodesScreen, ConditionScreen
from appraisal.sales.selection import SelectedSales, describe_strays, describe_trimming
from appraisal.serialization import stored_as
from appraisal.specification import Specification
from appraisal.tables.column import Column
from appraisal.trends.adjustment import TimeIndex

SALE_ORDER = ["date", "parcel", "price"]  # ties are broken so that the file's order has no effect


@dataclass(frozen=True)
class SalesBasis:
    """The facts about a calibration that are needed to adjust and flag the model's values."""

    time_index: Annotated[TimeIndex | None, stored_as("index")]  # that adjusted the prices
    # By column, the property classes that screening allowed.
    property_classes: Annotated[dict[str, tuple[str, ...]], stored_as("classes")]
    low_price: float  # the first percentile of the prices
    converged: bool = True
    # A time trend that the model fitted itself, in place of `time_index`.
    fitted_time_index: Annotated[TimeIndex | None, stored_as("trend")] = None
    coverage: Coverage | None = None  # a version 1 model has none


def build_sales_basis(sales: SelectedSales, sample: Specification, converged: bool) -> SalesBasis:
    """Return the basis of a model that was fitted to these sales."""
    conditions = [sample.keep, *(s.keep for s in sample.screens if isinstance(s, ConditionScreen))]
    names = [name for text in conditions if text for name in columns_in(parse_expression(text))]
    names += [screen.column for screen in sample.screens if isinstance(screen, CodesScreen)]
    columns = [sales.table.column(name) for name in names]
    classes = {
        column.name: tuple(column.levels().counts())
        for column in columns
        if _is_a_class(column, sample.dictionary[column.name].meaning)
    }
    low_price = float(np.quantile(sales.adjusted_price, 0.01, method="lower"))
    coverage = find_coverage(sales.table, sample)
    return SalesBasis(sales.time_index, classes, low_price, converged, coverage=coverage)


def _is_a_class(column: Column, meaning: Meaning) -> bool:
    """Only one column has the role, but a sample may be chosen by a second, such as the style."""
    if meaning is Meaning.CHARACTERISTIC and column.kind == "text":
        return len(column.levels().counts()) <= MAX_CLASS_CODES
    return meaning is Meaning.PROPERTY_CLASS


def sales_frame(sales: SelectedSales) -> pd.DataFrame:
    """Return the first columns of `Calibration.sales`. `price` is `sold_for` adjusted for time.

    A form adds `estimate` (in dollars), `held_out` (in dollars at the sale date), `fitted` and
    `residual` (in the dependent variable's unit), `standardised`, `leverage` and `cooks`.
    """
    return pd.DataFrame(
        {
            "row": sales.table.row_numbers,
            "parcel": sales.parcel_ids.to_pandas(),
            "date": pd.to_datetime(sales.days, unit="D"),
            "sold_for": sales.sale_price,
            "price": sales.adjusted_price,
        }
    )


def check_price_unit(sales: SelectedSales, spec: Specification) -> None:
    """Refuse a price expression that cannot be converted back to dollars, and is far too small.

    Such an expression is taken as the price itself, so it would fit well and value absurdly.
    """
    if not spec.id or isinstance(spec.response.price, Name):
        return
    for name in columns_in(spec.response.price):
        column = sales.table.column(name)
        if spec.dictionary[name].meaning is Meaning.SALE_PRICE and column.kind == "number":
            in_column = np.median(np.nan_to_num(column.values))
            in_expression = np.median(sales.sale_price)
            if in_expression < in_column / 20:
                raise AppraisalError(
                    f"{spec.price} is typically {formatting.quantity(in_expression)} where {name} "
                    f"is {formatting.quantity(in_column)}, and it cannot be turned back into "
                    f"dollars. Write it as a plain division, such as {name} / living_area."
                )


def sales_notes(sales: SelectedSales, spec: Specification, frame: pd.DataFrame) -> Iterator[str]:
    """Yield notes on the `keep` condition, on doubtful sales in use, and on the time adjustment."""
    if spec.keep:
        yield from misspelling_warnings(parse_expression(spec.keep), sales.transfers.table)
    if np.all(sales.adjusted_price > 0):  # otherwise it is a plain regression, not of sales
        for doubtful in _doubtful_sales(sales, spec, frame["estimate"].to_numpy()):
            yield doubtful.describe(sales)
    if strays := describe_strays(sales):
        yield strays
    if trimming := describe_trimming(sales, spec):
        yield trimming
    yield from time_notes(sales, spec)


def _doubtful_sales(
    sales: SelectedSales, spec: Specification, estimates: FloatArray
) -> Iterator[DoubtfulSales]:
    if spec.id:
        yield from find_unscreened_sales(sales)
    if np.any(estimates <= 0):
        yield DoubtfulSales("The model gives some sales a value of zero or less", estimates <= 0)
    yield from find_later_sales(sales)
