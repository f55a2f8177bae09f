"""What a table is expected to look like before the sales speak.

A table's effects are its root times independent unknowns. The unknowns of each kind share one
variance, which the sales settle; so a table with little evidence stays smooth and near 1.
"""

from typing import Literal, TypeAlias

import numpy as np

from appraisal.approaches.market.variables import Variable
from appraisal.arrays import FloatArray

Kind: TypeAlias = Literal["slope", "bend", "level", "surface", "two-way"]
Roots: TypeAlias = list[tuple[Kind, FloatArray]]
_SIDE_QUANTILES = (0.005, 0.08, 0.28, 0.72, 0.92, 0.995)
SIDE_SHAPES = 3


def _root(covariance: FloatArray, sales: FloatArray, most: int | None = None) -> FloatArray:
    """The main shapes of effects with this covariance, centred on the sales and of unit size."""
    weights = sales / sales.sum()
    centring = np.eye(len(weights)) - weights
    size = np.sqrt(weights + 0.1 / len(weights))[:, None]
    values, vectors = np.linalg.eigh(size * (centring @ covariance @ centring.T) * size.T)
    kept = np.flatnonzero(values > max(1e-4 * values[-1], 1e-12))[::-1][:most]
    root = vectors[:, kept] * np.sqrt(values[kept]) / size
    scaled: FloatArray = root / np.sqrt(max(weights @ (root**2).sum(axis=1), 1e-9))
    return scaled


def _sales_at_knots(variable: Variable) -> FloatArray:
    return np.array([sales + 1e-6 for sales in variable.sales[: variable.blank]])


def standardised(values: FloatArray, sales: FloatArray) -> FloatArray:
    centred = values - np.average(values, weights=sales)
    spread = np.sqrt(np.average(centred**2, weights=sales))
    return centred / spread if spread > 1e-9 else 0 * centred


def _has_none(variable: Variable) -> bool:
    return (
        not variable.levels
        and len(variable.knots) > 8
        and variable.knots[0] == 0
        and variable.sales[0] > 0.03 * sum(variable.sales)
    )


def spacing(variable: Variable) -> FloatArray:
    """The knots on the scale on which a plain effect is straight: logs, for a skewed size."""
    knots, sales = np.array(variable.knots), _sales_at_knots(variable)
    first = int(_has_none(variable))
    shares = np.cumsum(sales[first:]) / sales[first:].sum()
    low, middle, high = np.interp(
        [0.05, 0.5, 0.95], shares - np.diff(shares, prepend=0) / 2, knots[first:]
    )
    measured = variable.role == "property" and not variable.levels and len(knots) > 8
    if first and knots[1] > knots[-1] / 2:  # a year, with 0 for never
        knots[0] = knots[1]
    elif measured and knots[0] >= 0 and high - middle > 1.3 * (middle - low):
        knots = np.log(knots + (0.3 * middle if knots[0] == 0 else 0))
    return standardised(knots, sales)


def _padded(root: FloatArray) -> FloatArray:
    return np.vstack([root, np.zeros((2, root.shape[1]))])


def one_way_roots(variable: Variable) -> Roots:
    if not variable.knots:
        priced = variable.blank + variable.blank_is_priced
        root, sales = np.eye(variable.size, priced), np.array(variable.sales[:priced]) + 1e-9
        root[priced:] = sales / sales.sum()  # the sales' average
        return [("level", root)] if priced else [("level", np.zeros((variable.size, 1)))]
    along, sales = spacing(variable), _sales_at_knots(variable)
    roots: Roots = [("slope", _padded(along[:, None]))]
    if len(along) > 2:
        gaps = np.abs(along[:, None] - along)
        line = np.column_stack([np.ones(len(along)), along])
        rest = np.eye(len(along)) - line @ (line.T * sales / sales.sum())
        # Prices wander from month to month; other curves bend smoothly.
        bends = -gaps if variable.role == "time" else rest @ (gaps**3 / 3 - 0.15 * gaps) @ rest.T
        roots.append(("bend", _padded(_root(bends, sales))))
    apart = [0] * _has_none(variable) + [variable.blank] * bool(
        variable.blank_is_priced and variable.sales[variable.blank]
    )
    roots += [("level", np.eye(variable.size)[:, [slot]]) for slot in apart]
    return [(kind, root) for kind, root in roots if root.shape[1]]


def surface_root(centres: FloatArray) -> FloatArray:
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    distances /= distances.mean() or 1
    covariance = np.exp(-distances) + np.exp(-6 * distances) / 2
    return _root(covariance, np.ones(len(centres)), len(centres))


def side_slots(variable: Variable) -> tuple[int, ...]:
    """The few knots, or all the levels, that make one side of a two-way table."""
    if not variable.knots:
        return tuple(range(variable.blank + 1))
    sales = _sales_at_knots(variable)
    sold = np.flatnonzero(sales > 0.01)
    if len(sold) > len(_SIDE_QUANTILES) + 1:
        sales[variable.typical] = min(
            sales[variable.typical], sales.sum() - sales[variable.typical]
        )
        sold = np.searchsorted(np.cumsum(sales) / sales.sum(), _SIDE_QUANTILES)
    return tuple(sorted({*sold.tolist(), min(variable.typical, variable.blank - 1)}))


def spread_over(variable: Variable, slots: tuple[int, ...]) -> FloatArray:
    """Each of the variable's slots as a blend of those of a side. A blank counts as typical."""
    blend = np.zeros((variable.size, len(slots)))
    if variable.knots:
        own = np.array(variable.knots)
        blend[: len(own)] = np.transpose(
            [np.interp(own, own[list(slots)], unit) for unit in np.eye(len(slots))]
        )
    else:
        blend[list(slots)] = np.eye(len(slots))
    blend[blend.sum(axis=1) == 0] = blend[variable.typical]
    return blend


def side_root(variable: Variable, scores: FloatArray) -> FloatArray:
    """A few smooth shapes along the slots' scores, for two-way tables and the noise."""
    slots = side_slots(variable)
    blend, along = spread_over(variable, slots), scores[list(slots)].clip(-3, 3)
    gaps = np.abs(along[:, None] - along) / 3
    sales = np.array(variable.sales) @ blend + 1e-6
    return blend @ _root(np.exp(-gaps) * (1 + gaps), sales, SIDE_SHAPES)
