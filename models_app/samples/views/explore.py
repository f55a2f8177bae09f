"""The Explore pages: scatterplot, map, distribution, groups and correlations."""

from collections.abc import Callable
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
from appraisal.tables import Column, best_name_match, name_suggests
from models_app.core.downloads import rows_csv_download
from models_app.core.pages import render_project_page
from models_app.core.pagination import wants_full_table
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view

_MAX_CORRELATED_COLUMNS = 400
_MAX_GROUPS = 5_000
_MAX_LEVELS_LISTED = 200
_MAX_PAIRS_LISTED = 100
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
            context["numbers"] = _numeric_columns(sample)
            try:
                context |= build(sample, request.GET, name)
            except AppraisalError as error:  # the page still shows, so another column can be chosen
                context["error"] = str(error)
            for table, (headings, rows) in context.get("downloads", {}).items():
                if wants_full_table(request, table):
                    return rows_csv_download(headings, rows, f"{table}.csv")
            return render_project_page(request, sample.project, "explore", template, **context)

        return sample_view("explore")(view)

    return decorate


def _numeric_columns(sample: ProjectSample) -> list[str]:
    return [column.name for column in sample.characteristics if column.type == "number"]


def _default_x(sample: ProjectSample) -> str:
    names = _numeric_columns(sample) or [sample.roles.price]
    not_land = [name for name in names if not name_suggests(name, "land")]
    return best_name_match(not_land, "living area") or names[0]


def _default_category(sample: ProjectSample) -> str:
    categories = [column.name for column in sample.characteristics if 1 < column.distinct <= 50]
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
    as_levels = query["as"] == "levels" if "as" in query else name_suggests(name, "code")
    x = column_axis(sample.sales, name, "logx" in query, as_levels)
    y = column_axis(sample.sales, query.get("y"), "logy" in query)
    return make_scatterplot(sample.sales, x, y)


def requested_map(sample: ProjectSample) -> Scatterplot:
    if not (sample.roles.longitude and sample.roles.latitude):
        raise AppraisalError("A map needs coordinates. Choose them in the sales file's roles.")
    x = column_axis(sample.sales, sample.roles.longitude)
    return make_scatterplot(sample.sales, x, column_axis(sample.sales, sample.roles.latitude))


@_chart_view("explore/scatter", _default_x)
def scatter(sample: ProjectSample, query: QueryDict, name: str) -> _Context:
    plot = requested_scatterplot(sample, query)
    fit = fit_scatterplot(plot)
    color_name = query.get("color")
    color_by = sample.sales.table.column(color_name) if color_name else None
    figure = scatter_figure(plot, fit, color_by, "bands" in query)
    return {"plot": plot, "fit": fit, "figure": figure}


@_chart_view("explore/map")
def sales_map(sample: ProjectSample, query: QueryDict, name: str) -> _Context:
    plot = requested_map(sample)
    price = Column("Price", "number", sample.sales.adjusted_price.round())
    color_by = sample.sales.table.column(name) if name else price
    return {"plot": plot, "figure": map_figure(plot, color_by)}


@_chart_view("explore/distribution")
def distribution(sample: ProjectSample, query: QueryDict, name: str) -> _Context:
    if name and sample.sales.table.column(name).kind in ("text", "boolean"):
        levels = sample.sales.table.column(name).levels()
        counts = sorted(levels.counts().items(), key=lambda pair: -pair[1])
        return {
            "figure": levels_figure(name, levels),
            "counts": counts[:_MAX_LEVELS_LISTED],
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
    by_level = sample.cached(key, lambda: describe_groups(variable.values, levels))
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
        if column.type in ("number", "boolean")
        and not (name_suggests(column.name, "code") or name_suggests(column.name, "record number"))
    ]
    matrix = sample.cached(
        ("correlations", sample.definition.time, names),
        lambda: correlation_matrix(sample.sales, names[:_MAX_CORRELATED_COLUMNS]),
    )
    pairs = matrix.collinear_pairs()
    return {
        "ranking": [(col, r, n, 100 * np.nan_to_num(abs(r))) for col, r, n in matrix.with_price()],
        "pairs": pairs[:_MAX_PAIRS_LISTED],
        "unlisted_count": len(pairs[_MAX_PAIRS_LISTED:]),
        "downloads": {"pairs": (("column", "other column", "r"), pairs)},
        "figure": correlation_figure(matrix),
        "skipped_count": len(names[_MAX_CORRELATED_COLUMNS:]),
        "strong_percent": 100 * STRONG_R,
    }
