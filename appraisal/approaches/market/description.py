"""What drives value among a fit's sales, and how it lies on the map."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from appraisal.approaches.market.fitting import Fit
from appraisal.approaches.results import Driver
from appraisal.arrays import FloatArray
from appraisal.geo.market_areas import MarketAreas, draw_areas


def drivers_of(fit: Fit) -> tuple[Driver, ...]:
    compared = fit.residuals - fit.misses.left_out(fit.residuals)[0]
    drivers = [
        Driver(title, float(np.abs(effects - np.median(effects)).mean()))
        for title, effects in (fit.ladder.by_cause() | {"Comparable sales": compared}).items()
        if np.ptp(effects)
    ]
    return tuple(sorted(drivers, key=lambda driver: -driver.swing))


def mapped(fit: Fit) -> tuple[MarketAreas | None, dict[str, FloatArray]]:
    """Suggested market areas; and each sale's coordinates, location factor and area."""
    plane, scope = fit.ground.plane, fit.ground.scope
    if plane is None:
        return None, {}
    points, level = plane.points(scope), fit.ladder.price_level()
    areas = fit.ground.areas or draw_areas(plane, points, level + fit.residuals)
    east, north = (points / plane.unit + plane.centre).T
    numbers = areas.levels(scope).codes + 1.0
    return areas, {"east": east, "north": north, "location": np.exp(level), "area": numbers}


@dataclass(frozen=True)
class AreaFigures:
    number: int
    sales: int
    factor: float
    price: float


def area_figures(sales: pd.DataFrame) -> list[AreaFigures]:
    """Medians, among a run's sales."""
    by_area = sales[sales["area"] > 0].groupby("area")
    found = by_area.agg(
        n=("price", "size"), factor=("location", "median"), price=("price", "median")
    )
    return [AreaFigures(int(area), int(n), *medians) for area, n, *medians in found.itertuples()]
