"""The Explore step."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponseBase, QueryDict

from appraisal import formatting
from appraisal.charts import exploration as charts
from appraisal.errors import AppraisalError
from appraisal.exploration import statistics
from appraisal.exploration.scatter import Axis, Scatter, axis_of, fit_of, scatter_of
from appraisal.exploration.statistics import Description, describe
from appraisal.tables.column import Column
from appraisal.tables.names import best_named, suggests
from models_app.core.downloads import csv_of_rows
from models_app.core.pages import page
from models_app.core.pagination import wanted_whole
from models_app.core.templatetags.figures import register
from models_app.samples.services import OpenSample
from models_app.samples.views.base import sample_view

Findings = dict[str, Any]
_MOST_CORRELATED = 400
_MOST_GROUPS = 5_000
_MOST_LEVELS = 200
_MOST_PAIRS = 100


def _explore(
    request: HttpRequest, sample: OpenSample, template: str, name: str, find: Callable[[], Findings]
) -> HttpResponseBase:
    """A column that cannot be shown leaves the rest of the page, so that another can be chosen."""
    sales = sample.sales
    try:
        found: Findings = find()
    except AppraisalError as error:
        found = {"error": str(error)}
    for table, (headings, rows) in found.pop("whole", {}).items():
        if wanted_whole(request, table):
            return csv_of_rows(headings, rows, f"{table}.csv")
    return page(
        request,
        sample.project,
        "explore",
        f"explore/{template}",
        sample=sample,
        sales=sales,
        name=name,
        numbers=[column.name for column in sample.characteristics if column.type == "number"],
        **found,
    )


def _first_column(sample: OpenSample) -> str:
    numbers = [c.name for c in sample.characteristics if c.type == "number"] or [sample.roles.price]
    return best_named([n for n in numbers if not suggests(n, "land")], "living area") or numbers[0]


def _first_category(sample: OpenSample) -> str:
    few = [c.name for c in sample.characteristics if 1 < c.distinct <= 50]
    return sample.roles.neighborhood or next(iter(few), sample.roles.price)


def _figures(found: Description, along: Axis) -> list[str]:
    """Printed here, since a template takes a second over thousands of groups."""
    spread = found.mean, found.sd, found.least, found.q1, found.median, found.q3, found.most
    show = formatting.fixed if along.dollars else register.filters["amount"]
    return [f"{found.n:,}", f"{found.blank:,}", *map(show, spread)]


def plotted(sample: OpenSample, query: QueryDict, on_map: bool = False) -> Scatter:
    sales = sample.sales
    if on_map:
        if not (sample.roles.longitude and sample.roles.latitude):
            raise AppraisalError(
                "A map needs coordinates. Say which columns hold them, in the sales file's roles."
            )
        x, y = (axis_of(sales, name) for name in (sample.roles.longitude, sample.roles.latitude))
        return scatter_of(sales, x, y)
    name = query.get("column") or _first_column(sample)
    as_levels = query.get("as", "levels" if suggests(name, "code") else "") == "levels"
    x = axis_of(sales, name, "logx" in query, as_levels)
    return scatter_of(sales, x, axis_of(sales, query.get("y") or None, "logy" in query))


@sample_view("explore")
def scatter(request: HttpRequest, sample: OpenSample) -> HttpResponseBase:
    def find() -> Findings:
        points, by = plotted(sample, request.GET), request.GET.get("colour")
        fit, colour = fit_of(points), sample.sales.table.column(by) if by else None
        figure = charts.scatter_figure(points, fit, colour, "bands" in request.GET)
        return {"points": points, "fit": fit, "figure": figure}

    return _explore(
        request, sample, "scatter", request.GET.get("column") or _first_column(sample), find
    )


@sample_view("explore")
def sales_map(request: HttpRequest, sample: OpenSample) -> HttpResponseBase:
    name = request.GET.get("column", "")

    def find() -> Findings:
        points, sales = plotted(sample, request.GET, on_map=True), sample.sales
        colour = (
            sales.table.column(name) if name else Column("Price", "number", sales.price.round())
        )
        return {"points": points, "figure": charts.map_figure(points, colour)}

    return _explore(request, sample, "map", name, find)


@sample_view("explore")
def distribution(request: HttpRequest, sample: OpenSample) -> HttpResponseBase:
    name = request.GET.get("column", "")

    def find() -> Findings:
        if name and (column := sample.sales.table.column(name)).kind in ("text", "boolean"):
            levels = column.levels()
            counts = sorted(levels.counts().items(), key=lambda pair: -pair[1])
            return {
                "figure": charts.levels_figure(name, levels),
                "counts": counts[:_MOST_LEVELS],
                "more_levels": len(counts[_MOST_LEVELS:]),
                "whole": {"levels": ((name, "sales"), counts)},
            }
        along = axis_of(sample.sales, name or None, "logx" in request.GET)
        values = axis_of(sample.sales, name or None).values
        described = None if along.dated else _figures(describe(values), along)
        return {"figure": charts.histogram_figure(along), "along": along, "overall": described}

    return _explore(request, sample, "distribution", name, find)


@sample_view("explore")
def groups(request: HttpRequest, sample: OpenSample) -> HttpResponseBase:
    name = request.GET.get("column") or _first_category(sample)

    def find() -> Findings:
        sales = sample.sales
        up = axis_of(sales, request.GET.get("y") or None)
        levels = sales.table.column(name).levels()
        if up.levels or up.dated or len(levels.labels) > _MOST_GROUPS:
            raise AppraisalError("Choose a number to describe, and a column with fewer levels.")
        about = "groups", sample.definition.time, name, request.GET.get("y")
        described = sample.cached(about, lambda: statistics.describe_groups(up.values, levels))
        found = {
            "along": up,
            "groups": [(group, _figures(each, up)) for group, each in described.items()],
            "overall": _figures(describe(up.values), up),
        }
        try:
            drawn = axis_of(sales, request.GET.get("y") or None, "logy" in request.GET)
            points = scatter_of(sales, axis_of(sales, name, as_levels=True), drawn)
        except AppraisalError as error:  # the table still stands
            return found | {"caution": str(error)}
        return found | {"figure": charts.box_figure(points, described)}

    return _explore(request, sample, "groups", name, find)


@sample_view("explore")
def correlation(request: HttpRequest, sample: OpenSample) -> HttpResponseBase:
    def find() -> Findings:
        names = [
            column.name
            for column in sample.characteristics
            if column.type in ("number", "boolean")
            and not any(suggests(column.name, m) for m in ("code", "record number"))
        ]
        found = sample.cached(
            ("correlations", sample.definition.time, names),
            lambda: statistics.correlations(sample.sales, names[:_MOST_CORRELATED]),
        )
        pairs = found.collinear_pairs()
        return {
            "ranking": [
                (name, r, n, abs(r) * 100 if r == r else 0) for name, r, n in found.with_price()
            ],
            "pairs": pairs[:_MOST_PAIRS],
            "more_pairs": len(pairs[_MOST_PAIRS:]),
            "whole": {"pairs": (("column", "other column", "r"), pairs)},
            "figure": charts.heat_map(found),
            "passed_over": max(len(names) - _MOST_CORRELATED, 0),
            "strong": 100 * statistics.STRONG,
        }

    return _explore(request, sample, "correlations", "", find)
