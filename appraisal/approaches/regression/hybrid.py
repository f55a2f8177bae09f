"""The hybrid form, fitted by nonlinear least squares with the Levenberg-Marquardt method.

    value = general factor × (building factor × building + land factor × land + other)

Each amount is Σ rate × quantity over its terms, and each factor is exp(Σ rate × (quantity −
center)). The constant is among the "other" amounts.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from appraisal.approaches.least_squares import independent_columns, r_factor
from appraisal.approaches.regression.design import RegressionDesign
from appraisal.approaches.regression.fixed_effects import design_r_factor
from appraisal.approaches.regression.hybrid_parts import AMOUNT_PARTS, FACTOR_PARTS
from appraisal.approaches.regression.matrix import DesignMatrix
from appraisal.arrays import FloatArray
from appraisal.formula.terms import ModelTerm

MAX_ITERATIONS = 100
_TOLERANCE = 1e-10  # converged when one more step could remove only this share of the RSS


class HybridFormula:
    """The formula evaluated for each row of a design matrix, at given rates."""

    def __init__(self, terms: Sequence[ModelTerm], matrix: DesignMatrix, rates: FloatArray) -> None:
        self.matrix = matrix
        self.rates = rates
        self.parts = ["other", *(str(term.part) for term in terms)]  # the constant's comes first
        self.centers = [0, *(term.center for term in terms)]
        sums = {part: np.zeros(len(matrix)) for part in (*AMOUNT_PARTS, *FACTOR_PARTS)}
        for part, contribution in zip(self.parts, self.contributions(), strict=True):
            sums[part] += contribution
        factors = {part: np.exp(np.clip(sums[part], -100, 100)) for part in FACTOR_PARTS}
        self.multipliers = dict.fromkeys(AMOUNT_PARTS, factors["general factor"])
        self.multipliers["building"] = factors["general factor"] * factors["building factor"]
        self.multipliers["land"] = factors["general factor"] * factors["land factor"]
        self.values = {part: self.multipliers[part] * sums[part] for part in AMOUNT_PARTS}
        building, land, other = self.values.values()
        self.total: FloatArray = building + land + other

    def contributions(self) -> list[FloatArray]:
        """Return each term's amount, or the logarithm of its factor."""
        return [
            term.per_row(self.rates[start:]) * (term.quantity - center)
            for (start, _, term), center in zip(self.matrix.spans(), self.centers, strict=True)
        ]

    def jacobian(self) -> DesignMatrix:
        """Return the derivatives of the value with respect to each rate, in the layout of X."""
        slopes = self.multipliers | {
            "building factor": self.values["building"],
            "land factor": self.values["land"],
            "general factor": self.total,
        }
        terms = zip(self.matrix.encodings, self.parts, self.centers, strict=True)
        columns = [replace(t, quantity=(t.quantity - c) * slopes[part]) for t, part, c in terms]
        return DesignMatrix(tuple(columns), self.matrix.offsets)


def linearize_hybrid(
    design: RegressionDesign, rates: FloatArray, weights: FloatArray | None
) -> FloatArray:
    """Return the R factor of the Gauss-Newton problem at rates b: [J, y − f(b) + Jb]."""
    formula = HybridFormula(design.terms, design.matrix, rates)
    jacobian = formula.jacobian()
    free = design.free_columns
    free_rates = np.zeros(len(rates))
    free_rates[free] = rates[free]
    target = design.y - formula.total + jacobian.dot(free_rates)
    return design_r_factor(jacobian, free, target, weights)


def fit_hybrid(
    design: RegressionDesign, weights: FloatArray | None, start: FloatArray | None
) -> tuple[FloatArray, bool]:
    """Return the rates, and whether they converged. With no `start`, fit the amounts first."""
    free = design.free_columns

    def rss(rates: FloatArray) -> float:
        residuals = design.y - HybridFormula(design.terms, design.matrix, rates).total
        return float(np.sum(residuals**2 * (1 if weights is None else weights)))

    def step(r: FloatArray, rates: FloatArray, damping: float) -> tuple[FloatArray, float]:
        """Return the next rates and their linearized RSS. Extra rows penalize a long step."""
        independent = independent_columns(r[:, :-1])
        columns = free[independent]
        penalty = np.diag(np.sqrt(damping) * np.linalg.norm(r[:, independent], axis=0))
        damped = r_factor([r[:, [*independent, -1]], np.c_[penalty, penalty @ rates[columns]]])
        solution = design.solve(damped, columns, constant=False)
        next_rates = design.fixed_rates()
        next_rates[columns[solution.estimated_columns]] = solution.coefficients
        return next_rates, solution.residual_squares

    damping = 1e-4
    rates = start
    if rates is None:
        rates = design.fixed_rates()
        first_damping = damping if rates.any() else 0
        rates, _ = step(linearize_hybrid(design, rates, weights), rates, first_damping)
        if design.constraints:  # so heavily damped that it only brings factors within their limits
            rates, _ = step(linearize_hybrid(design, rates, weights), rates, 1e6)
    for _ in range(MAX_ITERATIONS):
        r = linearize_hybrid(design, rates, weights)
        current_rss = rss(rates)
        possible_gain = current_rss - step(r, rates, 0)[1]
        if possible_gain <= _TOLERANCE * current_rss + 1e-20 * float(design.y @ design.y):
            return rates, True
        trial, _ = step(r, rates, damping)
        while rss(trial) >= current_rss:
            damping *= 10
            if damping > 1e10:
                return rates, False
            trial, _ = step(r, rates, damping)
        rates = trial
        damping = max(damping / 10, 1e-12)
    return rates, False
