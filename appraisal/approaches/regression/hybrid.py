"""The hybrid form, fitted by Levenberg and Marquardt's method.

value = general factors × (building factors × building + land factors × land + other)
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from appraisal.approaches.regression.constraints import limit_rows
from appraisal.approaches.regression.design import Design
from appraisal.approaches.regression.fixed_effects import triangle_of
from appraisal.approaches.regression.least_squares import (
    independent_columns,
    solve,
    triangle,
    within_limits,
)
from appraisal.approaches.regression.matrix import Matrix
from appraisal.arrays import FloatArray
from appraisal.formula.terms import Placement, Term

MOST_ITERATIONS = 100
_SETTLED = 1e-10  # the share of the error that one more step could remove
_SIDES = ("building", "land", "other")


@dataclass(frozen=True)
class Worked:
    """The formula's pieces, for each row."""

    amounts: dict[str, FloatArray]  # by side, before any factor
    factors: dict[str, FloatArray]  # by side, and "general"

    def side(self, name: str) -> FloatArray:
        return self.factors["general"] * self.factors[name] * self.amounts[name]

    @property
    def total(self) -> FloatArray:
        return self.side("building") + self.side("land") + self.side("other")


def _parts(terms: Sequence[Term]) -> list[tuple[str, bool, float]]:
    """Each placement's side, whether it is a factor, and its centre. The constant is "other"."""
    parts = [(str(term.part), term.centre) for term in terms]
    return [("other", False, 0), *((p.split()[0], p.endswith("factor"), c) for p, c in parts)]


def exponents(terms: Sequence[Term], matrix: Matrix, rates: FloatArray) -> list[FloatArray]:
    """Each placement's amount, or the logarithm of its factor."""
    return [
        placed.pick(rates[start:]) * (placed.quantity - centre)
        for (_, _, centre), start, placed in zip(
            _parts(terms), matrix.starts, matrix.placements, strict=False
        )
    ]


def work_out(terms: Sequence[Term], matrix: Matrix, rates: FloatArray) -> Worked:
    amounts = {side: np.zeros(len(matrix)) for side in _SIDES}
    logs = {side: np.zeros(len(matrix)) for side in (*_SIDES, "general")}
    for (side, factor, _), value in zip(
        _parts(terms), exponents(terms, matrix, rates), strict=True
    ):
        (logs if factor else amounts)[side] += value
    return Worked(amounts, {side: np.exp(np.clip(log, -100, 100)) for side, log in logs.items()})


def derivatives(terms: Sequence[Term], matrix: Matrix, rates: FloatArray) -> Matrix:
    """Of the value with respect to each rate. Like X itself, each term has one for each row."""
    worked = work_out(terms, matrix, rates)
    of_amounts = {side: worked.factors["general"] * worked.factors[side] for side in _SIDES}
    of_factors = {side: worked.side(side) for side in _SIDES} | {"general": worked.total}
    columns = (
        Placement(
            placed.slot, (placed.quantity - centre) * (of_factors if factor else of_amounts)[side]
        )
        for (side, factor, centre), placed in zip(_parts(terms), matrix.placements, strict=True)
    )
    return Matrix(tuple(columns), matrix.starts)


def linearise(design: Design, rates: FloatArray, weights: FloatArray | None) -> FloatArray:
    """The triangle of the linear problem that touches the hybrid at these rates."""
    slope, free = derivatives(design.terms, design.matrix, rates), design.free_slots
    moving = np.zeros(len(rates))
    moving[free] = rates[free]
    target = design.y - work_out(design.terms, design.matrix, rates).total + slope.times(moving)
    return triangle_of(slope, free, target, weights)


def descend(
    design: Design, weights: FloatArray | None, start: FloatArray | None
) -> tuple[FloatArray, bool]:
    """The rates, and whether they converged. From nothing, the first step fits just the amounts."""
    free, limits = design.free_slots, design.limits

    def error(rates: FloatArray) -> float:
        misses = design.y - work_out(design.terms, design.matrix, rates).total
        return float(np.sum(misses**2 * (1 if weights is None else weights)))

    def step(upper: FloatArray, rates: FloatArray, damping: float) -> tuple[FloatArray, float]:
        slots = free[kept := independent_columns(upper[:, :-1])]
        brake = np.diag(np.sqrt(damping) * np.linalg.norm(upper[:, kept], axis=0))
        braked = triangle([upper[:, [*kept, -1]], np.c_[brake, brake @ rates[slots]]])
        solution = solve(braked, constant=False)
        slots, moved = slots[solution.kept], design.fixed_rates
        solution = within_limits(solution, *limit_rows(limits, slots, moved))
        moved[slots] = solution.coefficients
        return moved, solution.residual_squares

    rates, damping = start, 1e-4
    if rates is None:
        rates = design.fixed_rates
        rates = step(linearise(design, rates, weights), rates, damping * bool(rates.any()))[0]
        if limits:  # so heavily damped that it does no more than bring the factors within them
            rates = step(linearise(design, rates, weights), rates, 1e6)[0]
    for _ in range(MOST_ITERATIONS):
        upper, before = linearise(design, rates, weights), error(rates)
        if before - step(upper, rates, 0)[1] <= _SETTLED * before + 1e-20 * float(
            design.y @ design.y
        ):
            return rates, True
        while error(trial := step(upper, rates, damping)[0]) >= before:
            if (damping := damping * 10) > 1e10:
                return rates, False
        rates, damping = trial, max(damping / 10, 1e-12)
    return rates, False
