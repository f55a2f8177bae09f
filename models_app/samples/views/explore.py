"""The Explore pages: scatterplot, map, distribution, groups and correlations."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeAlias

import numpy as np
from django.http import HttpRequest, HttpResponseBase, QueryDict

from appraisal import formatting
from appraisal.charts import (
    box_figure,
    correlation_figure,
    histogram_figure,
    levels_figure,
    map_figure,
    scatter_figure,
)
from appraisal.dictionary import CHARACTERISTICS, Meaning, label_level, label_term
from appraisal.errors import AppraisalError
from appraisal.exploration import (
    STRONG_R,
    DescriptiveStatistics,
    PlotAxis,
    Scatterplot,
    column_axis,
    correlation_matrix,
    describe_groups,
    describe_values,
    fit_scatterplot,
    make_scatterplot,
)
from appraisal.tables import Column, ColumnProfile
from models_app.core.downloads import rows_csv_download
from models_app.core.pages import render_class_page
from models_app.core.pagination import wants_full_table
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view

_MAX_CORRELATED_COLUMNS = 400
_MAX_GROUPS = 5_000
_MAX_LEVELS_LISTED = 200
_MAX_PAIRS_LISTED = 100
# Numbers that measure nothing, so a correlation with them means nothing.
_IDENTIFYING = (
    Meaning.PARCEL_ID,
    Meaning.IDENTIFIER,
    Meaning.RECORD_NUMBER,
    Meaning.HOUSE_NUMBER,
    Meaning.APARTMENT,
    Meaning.DEED,
)
_Context: TypeAlias = dict[str, Any]
_ChartBuilder: TypeAlias = Callable[[ProjectSample, QueryDict, str], _Context]


def _chart_view(
    template: str, default_column: Callable[[ProjectSample], str] = lambda sample: ""
) -> Callable[[_ChartBuilder], Callable[..., HttpResponseBase]]:
    """Make a view of a function that takes the sample, query and column, and returns a context.

    Its "downloads" holds the headings and rows of each table that the page shows only part of.
    """

    def decorate(build: _ChartBuilder) -> Callable[..., HttpResponseBase]:
        @wraps(build)
        def view(request: HttpRequest, sample: ProjectSample) -> HttpResponseBase:
            name = request.GET.get("column") or default_column(sample)
            context: _Context = {"sample": sample, "sales": sample.sales, "name": name}
            context |= {"numbers": _numeric_columns(sample), "dictionary": sample.dictionary}
            try:
                context |= build(sample, request.GET, name)
            except AppraisalError as error:  # the page still shows, so another column can be chosen
                context["error"] = str(error)
            for table, (headings, rows) in context.get("downloads", {}).items():
                if wants_full_table(request, table):
                    return rows_csv_download(headings, rows, f"{table}.csv")
            return render_class_page(request, sample.property_class, "explore", template, **context)

        return sample_view("explore")(view)

    return decorate


def _is_code(sample: ProjectSample, name: str) -> bool:
    return bool(sample.dictionary[name].is_code)


def _is_quantity(sample: ProjectSample, column: ColumnProfile) -> bool:
    definition = sample.dictionary[column.name]
    if definition.is_code or definition.meaning in _IDENTIFYING:
        return False
    return column.type == "number" or (column.type == "text" and definition.is_code is False)


def _numeric_columns(sample: ProjectSample) -> list[str]:
    return [column.name for column in sample.characteristics if _is_quantity(sample, column)]


def _default_x(sample: ProjectSample) -> str:
    """Return the living area, or else another size, or else the first number."""
    numbers = _numeric_columns(sample)
    for meaning in (Meaning.LIVING_AREA, Meaning.FLOOR_AREA, Meaning.LOT_SIZE):
        for name in numbers:
            if sample.dictionary[name].meaning is meaning:
                return name
    return next(iter(numbers), sample.roles.price)


def _default_category(sample: ProjectSample) -> str:
    categories = [column.name for column in sample.characteristics if 1 < column.distinct <= 50]
    categories.sort(key=lambda name: sample.dictionary[name].meaning not in CHARACTERISTICS)
    return sample.roles.neighborhood or next(iter(categories), sample.roles.price)


def _format_statistics(stats: DescriptiveStatistics, variable: PlotAxis) -> list[str]:
    """Return a table row's cells. A template would take a second to format thousands of rows."""
    figures = stats.mean, stats.sd, stats.minimum, stats.q1, stats.median, stats.q3, stats.maximum
    cells = [
        formatting.fixed(n) if variable.dollars or abs(n) >= 10_000 else formatting.quantity(n)
        for n in figures
    ]
    return [f"{stats.n:,}", f"{stats.blank_count:,}", *cells]


def requested_scatterplot(sample: ProjectSample, query: QueryDict) -> Scatterplot:
    name = query.get("column") or _default_x(sample)
    as_levels = query["as"] == "levels" if "as" in query else _is_code(sample, name)
    x = column_axis(sample.sales, name, "logx" in query, as_levels)
    y = column_axis(sample.sales, query.get("y"), "logy" in query)
    return make_scatterplot(sample.sales, x, y)


def requested_map(sample: ProjectSample) -> Scatterplot:
    if not (sample.roles.longitude and sample.roles.latitude):
        raise AppraisalError("A map needs coordinates. Choose them in the sales file's dictionary.")
    x = column_axis(sample.sales, sample.roles.longitude)
    return make_scatterplot(sample.sales, x, column_axis(sample.sales, sample.roles.latitude))


@_chart_view("explore/scatter", _default_x)
def scatter(sample: ProjectSample, query: QueryDict, name: str) -> _Context:
    plot = requested_scatterplot(sample, query)
    fit = fit_scatterplot(plot)
    color_name = query.get("color")
    color_by = sample.sales.table.column(color_name) if color_name else None
    figure = scatter_figure(plot, fit, color_by, "bands" in query, sample.dictionary)
    return {"plot": plot, "fit": fit, "figure": figure}


@_chart_view("explore/map")
def sales_map(sample: ProjectSample, query: QueryDict, name: str) -> _Context:
    plot = requested_map(sample)
    price = Column("Price", "number", sample.sales.adjusted_price.round())
    if not name:
        return {"plot": plot, "figure": map_figure(plot, price)}
    color_by = sample.sales.table.column(name)
    return {"plot": plot, "figure": map_figure(plot, color_by, sample.dictionary)}


@_chart_view("explore/distribution")
def distribution(sample: ProjectSample, query: QueryDict, name: str) -> _Context:
    if name and sample.sales.table.column(name).kind in ("text", "boolean"):
        levels = sample.sales.table.column(name).levels()
        counts = sorted(levels.counts().items(), key=lambda pair: -pair[1])
        listed = counts[:_MAX_LEVELS_LISTED]
        return {
            "figure": levels_figure(name, levels, dictionary=sample.dictionary),
            "counts": [(label_level(name, level, sample.dictionary), n) for level, n in listed],
            "unlisted_count": len(counts[_MAX_LEVELS_LISTED:]),
            "downloads": {"levels": ((name, "sales"), counts)},
        }
    variable = column_axis(sample.sales, name, "logx" in query)
    context: _Context = {"figure": histogram_figure(variable), "variable": variable}
    if not variable.is_date:
        values = column_axis(sample.sales, name).values  # including any that have no logarithm
        context["overall"] = _format_statistics(describe_values(values), variable)
    return context


@_chart_view("explore/groups", _default_category)
def groups(sample: ProjectSample, query: QueryDict, name: str) -> _Context:
    sales = sample.sales
    variable = column_axis(sales, query.get("y"))
    levels = sales.table.column(name).levels()
    if variable.levels or variable.is_date or len(levels.labels) > _MAX_GROUPS:
        raise AppraisalError("Choose a number to describe, and a column with fewer levels.")
    key = "groups", sample.definition.time, name, query.get("y")
    by_code = sample.cached(key, lambda: describe_groups(variable.values, levels))
    by_level = {label_level(name, code, sample.dictionary): row for code, row in by_code.items()}
    context = {
        "variable": variable,
        "groups": [(level, _format_statistics(row, variable)) for level, row in by_level.items()],
        "overall": _format_statistics(describe_values(variable.values), variable),
    }
    try:
        y = column_axis(sales, query.get("y"), "logy" in query)
        plot = make_scatterplot(sales, column_axis(sales, name, as_levels=True), y)
    except AppraisalError as error:  # the table can still be shown
        return context | {"chart_error": str(error)}
    return context | {"figure": box_figure(plot, by_level)}


@_chart_view("explore/correlations")
def correlations(sample: ProjectSample, query: QueryDict, name: str) -> _Context:
    names = [
        column.name
        for column in sample.characteristics
        if column.type == "boolean" or _is_quantity(sample, column)
    ]
    matrix = sample.cached(
        ("correlations", sample.definition.time, names),
        lambda: correlation_matrix(sample.sales, names[:_MAX_CORRELATED_COLUMNS]),
    )
    pairs = matrix.collinear_pairs()
    price, *columns = matrix.names
    labels = (price, *(label_term(column, sample.dictionary) for column in columns))
    return {
        "ranking": [(col, r, n, 100 * np.nan_to_num(abs(r))) for col, r, n in matrix.with_price()],
        "pairs": pairs[:_MAX_PAIRS_LISTED],
        "unlisted_count": len(pairs[_MAX_PAIRS_LISTED:]),
        "downloads": {"pairs": (("column", "other column", "r"), pairs)},
        "figure": correlation_figure(replace(matrix, names=labels)),
        "skipped_count": len(names[_MAX_CORRELATED_COLUMNS:]),
        "strong_percent": 100 * STRONG_R,
    }
