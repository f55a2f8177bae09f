"""One column against another, with the line that fits them."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.sales.selection import Selection
from appraisal.tables.column import Column
from appraisal.tables.dates import date_of
from appraisal.tables.levels import Levels

PRICE = "Price"
MAX_PLOTTED_LEVELS = 200
BANDS = (0.68, 0.95)
_DAYS_IN_A_MONTH = 365.25 / 12


@dataclass(frozen=True)
class Axis:
    name: str
    values: FloatArray  # numbers, days, or positions among the levels; NaN if it cannot be drawn
    dated: bool = False
    log: bool = False
    dollars: bool = False
    levels: tuple[str, ...] = ()

    def scaled(self, values: FloatArray) -> FloatArray:
        return np.log(values) if self.log else values


def axis_of(sales: Selection, name: str | None, log: bool = False, as_levels: bool = False) -> Axis:
    """No name means the price, as adjusted for time."""
    if name is None:
        title = PRICE if sales.index is None else "Time-adjusted price"
        column = Column(title, "number", sales.price)
    else:
        column = sales.table.column(name)
    if as_levels or column.kind in ("text", "boolean"):
        return level_axis(column.name, plottable_levels(column), sales.table.row_numbers)
    values, dated = column.numbers(), column.kind == "date"
    log = log and not dated
    values = np.where(values > 0, values, np.nan) if log else values
    return Axis(column.name, values, dated, log, dollars=name is None)


def level_axis(name: str, found: Levels, rows: IntArray) -> Axis:
    """Each level's sales spread sideways, by the golden ratio so that every drawing is alike."""
    levels = tuple(found.counts())
    positions, spread = found.positions_in(levels), (rows * 0.618034 % 1 - 0.5) * 0.6
    return Axis(name, np.where(positions < 0, np.nan, positions + spread), levels=levels)


def plottable_levels(column: Column) -> Levels:
    levels = column.levels()
    if len(levels.labels) > MAX_PLOTTED_LEVELS:
        raise AppraisalError(
            f"{column.name} has {len(levels.labels):,} different values, too many to plot side by "
            f"side. The most is {MAX_PLOTTED_LEVELS}."
        )
    return levels


@dataclass(frozen=True)
class Fit:
    x: FloatArray  # points along the line, or each level's position
    y: FloatArray
    bands: dict[float, tuple[FloatArray, FloatArray]]  # where that share of sales should lie
    equation: str
    r2: float
    r: float  # NaN for a category


@dataclass(frozen=True)
class Scatter:
    x: Axis
    y: Axis
    plotted: IntArray  # positions among the sales; the rest have a blank, or no logarithm
    parcels: TextArray
    rows: IntArray

    @property
    def points(self) -> tuple[FloatArray, FloatArray]:
        return self.x.values[self.plotted], self.y.values[self.plotted]

    @property
    def unplotted(self) -> int:
        return len(self.x.values) - len(self.plotted)

    def inside(self, corners_x: FloatArray, corners_y: FloatArray) -> IntArray:
        """The positions of all the sales within a lasso, whether they were drawn or not."""
        x, y = self.points
        polygon = self.x.scaled(corners_x), self.y.scaled(corners_y)
        return self.plotted[_in_polygon(self.x.scaled(x), self.y.scaled(y), *polygon)]


def scatter_of(sales: Selection, x: Axis, y: Axis) -> Scatter:
    plotted = np.flatnonzero(~np.isnan(x.values + y.values))
    if len(plotted) < 3 or any(np.ptp(axis.values[plotted]) == 0 for axis in (x, y)):
        raise AppraisalError(f"{x.name} and {y.name} do not vary enough to plot.")
    if y.levels:
        raise AppraisalError(f"{y.name} is not a number, so it cannot go up the side.")
    return Scatter(x, y, plotted, sales.labels.take(plotted), sales.table.row_numbers[plotted])


def fit_of(scatter: Scatter) -> Fit:
    """Least squares on the axes as drawn, so on a log axis it is in logs."""
    x, y = scatter.x.scaled(scatter.points[0]), scatter.y.scaled(scatter.points[1])

    def unscaled(axis: Axis, values: FloatArray) -> FloatArray:
        return np.exp(values) if axis.log else values

    if scatter.x.levels:
        levels, slots = np.unique(np.round(x), return_inverse=True)
        means = np.bincount(slots, y) / np.bincount(slots)
        words = (
            f"{scatter.y.name} = the {'geometric ' * scatter.y.log}mean for its {scatter.x.name}"
        )
        r2 = float(means[slots].var() / y.var())
        return Fit(levels, unscaled(scatter.y, means), {}, words, r2, np.nan)
    centred, size = x - x.mean(), len(x)
    slope = float(centred @ y / (centred @ centred))
    see = np.sqrt(np.sum((y - y.mean() - slope * centred) ** 2) / (size - 2))
    along = np.linspace(x.min(), x.max(), 25)
    line = y.mean() + slope * (along - x.mean())
    error = see * np.sqrt(1 + 1 / size + (along - x.mean()) ** 2 / (centred @ centred))
    margins = {share: float(special.stdtrit(size - 2, (1 + share) / 2)) * error for share in BANDS}
    r = slope * float(x.std() / y.std())
    return Fit(
        unscaled(scatter.x, along),
        unscaled(scatter.y, line),
        {
            s: (unscaled(scatter.y, line - m), unscaled(scatter.y, line + m))
            for s, m in margins.items()
        },
        _equation(scatter, float(along[0]), float(line[0]), slope),
        r**2,
        r,
    )


def _equation(scatter: Scatter, first_x: float, first_y: float, slope: float) -> str:
    x, y = scatter.x, scatter.y
    unit, intercept = f"ln({x.name})" if x.log else x.name, first_y - slope * first_x
    if x.dated:
        unit, intercept = f"months since {date_of(first_x):%B %Y}", first_y
        slope *= _DAYS_IN_A_MONTH
    money = y.dollars and not y.log
    start = formatting.dollars(intercept) if money else formatting.rate(intercept)
    step = formatting.dollar_rate(abs(slope)) if money else formatting.rate(abs(slope))
    sign = "+" if slope >= 0 else formatting.MINUS
    return f"{f'ln({y.name})' if y.log else y.name} = {start} {sign} {step} × {unit}"


def _in_polygon(x: FloatArray, y: FloatArray, xs: FloatArray, ys: FloatArray) -> BoolArray:
    """A point is inside if a ray to its left crosses an odd number of edges."""
    inside: BoolArray = (x >= xs.min()) & (x <= xs.max()) & (y >= ys.min()) & (y <= ys.max())
    x, y, odd = x[inside], y[inside], np.zeros(int(inside.sum()), bool)
    for x1, y1, x2, y2 in zip(xs, ys, np.roll(xs, 1), np.roll(ys, 1), strict=True):
        if y1 != y2:
            odd ^= ((y1 > y) != (y2 > y)) & (x > x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    inside[inside] = odd
    return inside
