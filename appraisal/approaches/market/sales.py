"""The sales that a market model can use, and what it says about them."""

from collections.abc import Iterator
from dataclasses import fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.approaches.market.location import finest_neighbourhood
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.scales import is_rating
from appraisal.approaches.units import check_price_unit
from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import parse_expression
from appraisal.formula.lags import lags_in
from appraisal.formula.syntax import columns_in
from appraisal.formula.terms import parse_term
from appraisal.sales.selection import Selection, account_for, select_sales
from appraisal.sales.transfers import latest_day
from appraisal.specification import Specification
from appraisal.tables.dates import date_of, months_since_1970
from appraisal.tables.names import name_key, suggests
from appraisal.tables.table import Table

FEWEST_PARCELS = 20
NO_LOCATION = "The model knows nothing of location."
_OF_REGRESSION = ("method", "constant", "weight", "robust", "errors", "level", "group_by")


def _check_settings(spec: Specification) -> None:
    defaults = {field.name: field.default for field in fields(spec)}
    if given := [key for key in _OF_REGRESSION if getattr(spec, key) != defaults[key]]:
        raise AppraisalError(
            f"A market model settles these itself, so leave them out: {formatting.comma_list(given)}."
        )
    if spec.response.steps:
        raise AppraisalError("A market model takes the price as it is. Name the price column.")
    if not spec.id:
        raise AppraisalError(
            "A market model needs the parcel id, to keep a parcel's own sale out of its value."
        )
    if bool(spec.latitude) != bool(spec.longitude) or bool(spec.x) != bool(spec.y):
        raise AppraisalError("A location needs both latitude and longitude, or both x and y.")
    prices = set(map(name_key, columns_in(spec.response.price)))
    for text in spec.terms:
        if lags_in(nodes := parse_term(text).nodes):
            raise AppraisalError(f"{text} is for a time series. Use another form.")
        if any(
            name_key(name) in prices and suggests(name, "price")
            for node in nodes
            for name in columns_in(node)
        ):
            raise AppraisalError(f"{text} comes from the price, which no unsold parcel has.")


def market_sales(table: Table, spec: Specification) -> Selection:
    """A blank leaves no sale out, unless it is the date."""
    _check_settings(spec)
    sales = select_sales(table, spec)
    if spec.date:
        undated = np.flatnonzero(np.isnan(sales.days))
        sales = sales.without([Flag(Severity.MISSING, FlagCode.BLANK, undated, "the sale date")])[0]
    check_price_unit(sales, spec)
    if (parcels := len(sales.labels.unique())) < FEWEST_PARCELS:
        raise AppraisalError(
            f"A market model needs sales of at least {FEWEST_PARCELS} parcels, and there are "
            f"{parcels}. {account_for(sales.omissions)}".strip()
        )
    if np.ptp(sales.price) == 0:
        raise AppraisalError("Every sale has the same price. Check which column is the price.")
    return sales


def settled_order(sales: Selection, spec: Specification) -> IntArray:
    """An order that owes nothing to the file's, so that neither does the model."""
    places = filter(None, (spec.latitude, spec.longitude, spec.x, spec.y))
    nodes = [
        *map(parse_expression, places),
        *(node for text in spec.terms for node in parse_term(text).nodes),
    ]
    columns = [sales.table.column(name) for node in nodes for name in columns_in(node)]
    keys = [
        sales.labels,
        sales.days,
        sales.sold_for,
        *(each.text if each.kind == "text" else each.values for each in columns),
    ]
    names = list(map(str, range(len(keys))))
    return np.asarray(
        pc.sort_indices(pa.table(keys, names), [(name, "ascending") for name in names]), np.intp
    )


def remarks(model: MarketModel, sales: Selection) -> Iterator[str]:
    spec, scope = model.specification, sales.scope()
    variables = [table.variable for table in model.tables if table.variable.text]
    readings = [variable.read(scope) for variable in variables]
    flags = [flag for reading in readings for flag in reading.flags]
    for flag in {
        flag.message: flag for flag in flags if len(flag.rows) and flag.code is not FlagCode.EXTREME
    }.values():
        rows = np.sort(sales.table.row_numbers[flag.rows])
        where = formatting.comma_list([str(row) for row in rows[:3]], total=len(rows))
        where = f"row{'s' * (len(rows) > 1)} {where}"
        yield f"In {formatting.pluralize(len(rows), 'sale')}, {flag.message} ({where})."
    if model.surface:
        finest = finest_neighbourhood(variables)
        site = model.surface.site(scope, None if finest is None else readings[finest].position)
        yield from (
            f"In {formatting.pluralize(len(flag.rows), 'sale')}, {flag.message}."
            for flag in site.flags
            if len(flag.rows)
        )
    elif (spec.latitude or spec.x) and not model.areas:
        yield "Most sales have no coordinates, or all have the same, so no map is used."
    elif not any(table.variable.role == "price level" for table in model.tables):
        yield (
            f"{NO_LOCATION} On the sales file's page under Data, say which "
            "columns hold coordinates or a neighbourhood, and then build the best model again."
        )
    for each in variables:
        if is_rating(each.node) and each.levels and not each.knots and len(each.levels) > 2:
            yield (
                f"The order of the levels of {each.title} is not known, so a better one may lower "
                "a value. Give their order in Refine."
            )
        if unsold := [level for level, n in zip(each.levels, each.sales, strict=False) if not n]:
            yield f"{each.title} {formatting.comma_list(unsold)} has a fixed factor, but no sale."
    if priors := [each.title for each in variables if suggests(each.title, "prior value")]:
        yield f"{formatting.comma_list(priors)} is a prior value, so the model inherits its errors."
    if spec.date and not spec.time and sales.valuation_day is not None:
        latest = latest_day(sales.days)
        if np.diff(months_since_1970(np.array([latest, sales.valuation_day])))[0] > 1:
            yield (
                f"The latest sale was on {date_of(latest)}, before the valuation date. The time "
                "index carries the average trend on, for a year at most."
            )
