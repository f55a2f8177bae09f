"""Check a specification's time adjustment, with the characteristics held constant."""

from collections.abc import Iterator

from appraisal.errors import error_context
from appraisal.formula.syntax import columns_in
from appraisal.formula.terms import parse_term
from appraisal.sales.selection import SelectedSales
from appraisal.specification import Specification
from appraisal.trends.adjustment import alternative_time_methods, suggest_trend_controls
from appraisal.trends.checks import check_direction, find_disagreements


def check_time_adjustment(sales: SelectedSales, spec: Specification) -> None:
    """Refuse a stated rate or stated factors that run against the sales."""
    if spec.time and spec.time.is_stated and sales.time_index:
        with error_context("time adjustment"):
            controls = _controls(sales, spec)
            check_direction(sales.trend_sales(), spec.time, sales.time_index, controls)


def time_notes(sales: SelectedSales, spec: Specification) -> Iterator[str]:
    """Yield the index's own notes, and one for each other method that disagrees with it."""
    if spec.time and sales.time_index:
        yield from sales.time_index.notes
        prior_value = sales.dictionary.roles.prior_value
        others = alternative_time_methods(spec.time, _controls(sales, spec), prior_value)
        yield from find_disagreements(sales.trend_sales(), spec.time, sales.time_index, others)


def _controls(sales: SelectedSales, spec: Specification) -> tuple[str, ...]:
    """Return the usual controls and then the terms' columns, but not the price or the date."""
    roles = filter(None, [spec.response.price, spec.date_node])
    excluded = {sales.table.find(name) for node in roles for name in columns_in(node)}
    nodes = [node for text in spec.terms for node in parse_term(text).nodes]
    names = [
        *suggest_trend_controls(sales.dictionary, sales.table.names),
        *(sales.table.find(name) for node in nodes for name in columns_in(node)),
    ]
    return tuple(name for name in names if name and name not in excluded)
