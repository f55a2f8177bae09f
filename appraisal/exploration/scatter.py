"""Scatterplots of the sales: their axes, their fitted line, and selection by lasso."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.labels import label_level, label_term, label_with_unit
from appraisal.dictionary.meanings import Unit
from appraisal.errors import AppraisalError
from appraisal.sales.selection import SelectedSales
from appraisal.sales.transfers import DAYS_PER_MONTH
from appraisal.tables.column import Column
from appraisal.tables.dates import day_to_date
from appraisal.tables.levels import Levels

_MAX_LEVELS = 200
_BAND_COVERAGES = (0.68, 0.95)


@dataclass(frozen=True)
class PlotAxis:
    """A variable as it is plotted."""

    name: str
    values: FloatArray  # numbers, days, or positions among the levels; NaN if it cannot be drawn
    is_date: bool = False
    log: bool = False
    dollars: bool = False
    levels: tuple[str, ...] = ()
    name_with_unit: str = ""

    @property
    def title(self) -> str:
        return self.name_with_unit or self.name

    def labeled(self, dictionary: DataDictionary) -> Self:
        """Return the axis of a column or an expression, with its label, unit and levels' labels."""
        definition = dictionary.get(self.name)
        is_money = definition is not None and definition.unit is Unit.DOLLARS and not self.levels
        return replace(
            self,
            name=label_term(self.name, dictionary),
            name_with_unit=label_with_unit(self.name, dictionary),
            dollars=self.dollars or is_money,
            levels=tuple(label_level(self.name, level, dictionary) for level in self.levels),
        )

    def transform(self, values: FloatArray) -> FloatArray:
        return np.log(values) if self.log else values

    def inverse(self, values: FloatArray) -> FloatArray:
        return np.exp(values) if self.log else values


def column_axis(
    sales: SelectedSales, name: str | None, log: bool = False, as_levels: bool = False
) -> PlotAxis:
    """Return the labeled axis for a column, or for the time-adjusted price if none is named."""
    if name:
        column = sales.table.column(name)
    else:
        title = "Price" if sales.time_index is None else "Time-adjusted price"
        column = Column(title, "number", sales.adjusted_price)
    if as_levels or column.kind in ("text", "boolean"):
        levels = column.levels()
        if len(levels.labels) > _MAX_LEVELS:
            raise AppraisalError(
                f"{label_term(column.name, sales.dictionary)} has {len(levels.labels):,} different "
                f"values, too many to plot side by side. The limit is {_MAX_LEVELS}."
            )
        axis = level_axis(column.name, levels, sales.table.row_numbers)
    elif column.kind == "date":
        axis = PlotAxis(column.name, column.numbers(), is_date=True)
    else:
        values = column.numbers()
        values = np.where(values > 0, values, np.nan) if log else values
        axis = PlotAxis(column.name, values, log=log, dollars=not name)
    return axis.labeled(sales.dictionary) if name else axis


def level_axis(name: str, levels: Levels, row_numbers: IntArray) -> PlotAxis:
    """Return a category's axis. The jitter comes from the golden ratio, so it never changes."""
    labels = tuple(levels.counts())
    positions = levels.positions_in(labels)
    jitter = (row_numbers * 0.618034 % 1 - 0.5) * 0.6
    return PlotAxis(name, np.where(positions < 0, np.nan, positions + jitter), levels=labels)


@dataclass(frozen=True)
class Scatterplot:
    """Two axes, and the sales that can be plotted on both."""

    x: PlotAxis
    y: PlotAxis
    positions: IntArray  # among the sales; the rest have a blank, or no logarithm
    parcel_ids: TextArray
    row_numbers: IntArray

    @property
    def points(self) -> tuple[FloatArray, FloatArray]:
        return self.x.values[self.positions], self.y.values[self.positions]

    @property
    def transformed_points(self) -> tuple[FloatArray, FloatArray]:
        x, y = self.points
        return self.x.transform(x), self.y.transform(y)

    @property
    def unplotted_count(self) -> int:
        return len(self.x.values) - len(self.positions)

    def inside(self, corners_x: FloatArray, corners_y: FloatArray) -> IntArray:
        """Return the positions of the sales within a polygon, whether or not they were drawn."""
        polygon = self.x.transform(corners_x), self.y.transform(corners_y)
        return self.positions[_in_polygon(*self.transformed_points, *polygon)]


def make_scatterplot(sales: SelectedSales, x: PlotAxis, y: PlotAxis) -> Scatterplot:
    """Return the scatterplot of y against x, or raise AppraisalError if there is nothing to see."""
    rows = np.flatnonzero(~np.isnan(x.values + y.values))
    if len(rows) < 3 or any(np.ptp(axis.values[rows]) == 0 for axis in (x, y)):
        raise AppraisalError(f"{x.name} and {y.name} do not vary enough to plot.")
    if y.levels:
        raise AppraisalError(f"{y.name} is not a number, so it cannot be on the vertical axis.")
    return Scatterplot(x, y, rows, sales.parcel_ids.take(rows), sales.table.row_numbers[rows])


@dataclass(frozen=True)
class ScatterFit:
    """The least-squares line through a scatterplot, or the mean of each level of a category."""

    x: FloatArray  # points along the line, or each level's position
    y: FloatArray
    bands: dict[float, tuple[FloatArray, FloatArray]]  # prediction limits, by their coverage
    equation: str
    r2: float
    r: float  # NaN for a category


def fit_scatterplot(plot: Scatterplot) -> ScatterFit:
    """Fit by least squares on the axes as they are drawn, so in logs on a log axis.

    The prediction limits are ŷ ± t·SEE·√(1 + 1/n + (x − mean x)² / Sxx).
    """
    x, y = plot.transformed_points
    if plot.x.levels:
        levels, codes = np.unique(np.round(x), return_inverse=True)
        means = np.bincount(codes, y) / np.bincount(codes)
        mean = "geometric mean" if plot.y.log else "mean"
        equation = f"{plot.y.name} = the {mean} for its {plot.x.name}"
        r2 = float(means[codes].var() / y.var())
        return ScatterFit(levels, plot.y.inverse(means), {}, equation, r2, np.nan)
    n = len(x)
    centered = x - x.mean()
    sxx = centered @ centered
    slope = float(centered @ y / sxx)
    see = np.sqrt(np.sum((y - y.mean() - slope * centered) ** 2) / (n - 2))
    grid = np.linspace(x.min(), x.max(), 25)
    fitted = y.mean() + slope * (grid - x.mean())
    standard_error = see * np.sqrt(1 + 1 / n + (grid - x.mean()) ** 2 / sxx)
    bands = {}
    for coverage in _BAND_COVERAGES:
        margin = float(special.stdtrit(n - 2, (1 + coverage) / 2)) * standard_error
        bands[coverage] = plot.y.inverse(fitted - margin), plot.y.inverse(fitted + margin)
    equation = _format_equation(plot.x, plot.y, float(grid[0]), float(fitted[0]), slope)
    r = slope * float(x.std() / y.std())
    return ScatterFit(plot.x.inverse(grid), plot.y.inverse(fitted), bands, equation, r**2, r)


def _format_equation(x: PlotAxis, y: PlotAxis, first_x: float, first_y: float, slope: float) -> str:
    response = f"ln({y.name})" if y.log else y.name
    predictor = f"ln({x.name})" if x.log else x.title
    intercept = first_y - slope * first_x
    if x.is_date:
        predictor = f"months since {day_to_date(first_x):%B %Y}"
        intercept = first_y
        slope *= DAYS_PER_MONTH
    in_dollars = y.dollars and not y.log
    constant = formatting.dollars(intercept) if in_dollars else formatting.rate(intercept)
    rate = formatting.dollar_rate(abs(slope)) if in_dollars else formatting.rate(abs(slope))
    sign = "+" if slope >= 0 else formatting.MINUS
    return f"{response} = {constant} {sign} {rate} × {predictor}"


def _in_polygon(x: FloatArray, y: FloatArray, xs: FloatArray, ys: FloatArray) -> BoolArray:
    """Ray casting: a point is inside if a ray to its left crosses an odd number of edges."""
    inside: BoolArray = (x >= xs.min()) & (x <= xs.max()) & (y >= ys.min()) & (y <= ys.max())
    x, y = x[inside], y[inside]
    odd = np.zeros(len(x), bool)
    for x1, y1, x2, y2 in zip(xs, ys, np.roll(xs, 1), np.roll(ys, 1), strict=True):
        if y1 != y2:
            odd ^= ((y1 > y) != (y2 > y)) & (x > x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    inside[inside] = odd
    return inside
