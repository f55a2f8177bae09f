"""Check a market model's specification, and select the sales that it can use."""

from dataclasses import fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.approaches.sales_used import check_price_unit
from appraisal.approaches.term_meanings import price_columns
from appraisal.approaches.time_checks import check_time_adjustment
from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import parse_expression
from appraisal.formula.lags import lags_in
from appraisal.formula.syntax import columns_in
from appraisal.formula.terms import parse_term
from appraisal.sales.selection import SelectedSales, describe_omissions, select_sales
from appraisal.specification import Specification
from appraisal.tables.names import name_key
from appraisal.tables.table import Table

_MIN_PARCELS = 20
_REGRESSION_KEYS = ("method", "constant", "weight", "robust", "errors", "level", "group_by")


def _check_settings(spec: Specification) -> None:
    defaults = {field.name: field.default for field in fields(spec)}
    if keys := [key for key in _REGRESSION_KEYS if getattr(spec, key) != defaults[key]]:
        listed = formatting.comma_list(keys)
        raise AppraisalError(f"A market model chooses these itself, so leave them out: {listed}.")
    if spec.response.steps:
        raise AppraisalError("A market model takes the price as it is. Name the price column.")
    if bool(spec.latitude) != bool(spec.longitude) or bool(spec.x) != bool(spec.y):
        raise AppraisalError("A location needs both latitude and longitude, or both x and y.")
    price_keys = set(map(name_key, price_columns(spec)))
    for text in spec.terms:
        nodes = parse_term(text).nodes
        if lags_in(nodes):
            raise AppraisalError(f"{text} is for a time series. Use another form.")
        names = [name for node in nodes for name in columns_in(node)]
        if any(name_key(name) in price_keys for name in names):
            raise AppraisalError(f"{text} comes from the price, which no unsold parcel has.")


def select_market_sales(table: Table, spec: Specification) -> SelectedSales:
    """Return the sales to fit. A blank date excludes a sale, but no other blank does."""
    _check_settings(spec)
    sales = select_sales(table, spec)
    if spec.date:
        undated = np.flatnonzero(np.isnan(sales.days))
        flag = Flag(Severity.MISSING, FlagCode.BLANK, undated, "the sale date")
        sales, _ = sales.drop_flagged([flag])
    check_price_unit(sales, spec)
    if (n_parcels := len(sales.parcel_ids.unique())) < _MIN_PARCELS:
        raise AppraisalError(
            f"A market model needs sales of at least {_MIN_PARCELS} parcels, and there are "
            f"{n_parcels}. {describe_omissions(sales.omissions)}".strip()
        )
    if np.ptp(sales.adjusted_price) == 0:
        raise AppraisalError("Every sale has the same price. Check which column is the price.")
    check_time_adjustment(sales, spec)
    return sales


def canonical_order(sales: SelectedSales, spec: Specification) -> IntArray:
    """Return an order by the sales' contents, so that the file's order cannot affect the model."""
    coordinates = (spec.latitude, spec.longitude, spec.x, spec.y)
    nodes = [parse_expression(text) for text in coordinates if text]
    nodes += [node for text in spec.terms for node in parse_term(text).nodes]
    columns = [sales.table.column(name) for node in nodes for name in columns_in(node)]
    keys = [sales.parcel_ids, sales.days, sales.sale_price]
    keys += [column.text if column.kind == "text" else column.values for column in columns]
    names = [str(index) for index in range(len(keys))]
    order = pc.sort_indices(pa.table(keys, names), [(name, "ascending") for name in names])
    return np.asarray(order, np.intp)
