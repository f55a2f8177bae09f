"""Fit one equation: select its terms, weight its sales, and keep its rates within their limits."""

from dataclasses import dataclass, replace

import numpy as np

from appraisal.approaches.least_squares import LeastSquaresSolution, r_factor
from appraisal.approaches.regression.constraints import free_levels
from appraisal.approaches.regression.design import RegressionDesign
from appraisal.approaches.regression.equation import AliasedColumn, RegressionEquation
from appraisal.approaches.regression.fixed_effects import design_r_factor
from appraisal.approaches.regression.hybrid import fit_hybrid, linearize_hybrid
from appraisal.approaches.regression.matrix import DesignMatrix
from appraisal.approaches.regression.stepwise import select_variables
from appraisal.approaches.results import ExcludedVariable, SelectionStep
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, no_progress

_HUBER_K = 1.345  # 95% as efficient as least squares, if the errors are normal
_NORMAL_MAD = 0.6744897501960817  # the median absolute deviation of a standard normal
_MAX_REWEIGHTINGS = 50


@dataclass(frozen=True)
class RegressionFit:
    """A fitted equation, with all that is needed to compute its statistics."""

    design: RegressionDesign  # without the terms that selection left out
    equation: RegressionEquation
    solution: LeastSquaresSolution
    columns: IntArray  # the design matrix's column for each of the solution's coefficients
    weights: FloatArray | None  # the appraiser's, times those of robust fitting
    steps: tuple[SelectionStep, ...]
    excluded: tuple[ExcludedVariable, ...]
    converged: bool

    @property
    def centered(self) -> bool:
        """Whether R² is measured about the mean."""
        return self.design.spec.constant or self.equation.is_hybrid

    @property
    def residuals(self) -> FloatArray:
        return self.design.y - self.equation.predict(self.design.matrix)


def linear_r_factor(
    design: RegressionDesign, weights: FloatArray | None, progress: Progress = no_progress
) -> FloatArray:
    """Return the R factor of the free columns and y, less what the fixed rates account for."""
    fixed = design.fixed_rates()
    y = design.y - design.matrix.dot(fixed) if fixed.any() else design.y
    return design_r_factor(design.matrix, design.free_columns, y, weights, progress)


def fit_equation(
    design: RegressionDesign,
    r: FloatArray | None = None,
    progress: Progress = no_progress,
    ranges: bool = True,
) -> RegressionFit:
    """Fit by least squares. A robust fit is iteratively reweighted, with Huber's weights.

    `r` is the design's `linear_r_factor`, if the caller has it. Without `ranges` the covariance is
    left at zero, which saves most of the work where there are many levels.
    """
    spec = design.spec
    hybrid = spec.form == "hybrid"
    weights = design.weights
    steps: tuple[SelectionStep, ...] = ()
    excluded: tuple[ExcludedVariable, ...] = ()
    if r is None and not hybrid:
        r = linear_r_factor(design, weights, progress)
    if r is not None and spec.method != "enter":
        selected, steps, excluded = select_variables(design, r)
        design = _restrict_to_columns(design, design.free_columns[selected])
        r = r_factor([r[:, [*selected, -1]]])
        if not len(design.free_columns):
            raise AppraisalError("No term is significant, and there is no constant.")
    rates = design.fixed_rates()
    converged = True
    for iteration in range(_MAX_REWEIGHTINGS):  # only a robust fit takes more than one
        previous_rates = rates
        if hybrid:
            rates, converged = fit_hybrid(design, weights, rates if iteration else None)
            r = linearize_hybrid(design, rates, weights)
        elif iteration or r is None:
            r = linear_r_factor(design, weights)
        solution = design.solve(r, design.free_columns, spec.constant and not hybrid)
        columns = design.free_columns[solution.estimated_columns]
        if not hybrid:
            rates = design.fixed_rates()
            rates[columns] = solution.coefficients
        changes = (rates - previous_rates)[columns]
        if not spec.robust or (iteration and _are_negligible(changes, solution, len(design))):
            break
        progress(iteration / _MAX_REWEIGHTINGS, "Reweighting the sales")
        weights = _huber_weights(design, _build_equation(design, solution, rates, ranges=False))
    else:
        converged = False
    solution = replace(solution, coefficients=rates[columns])
    equation = _build_equation(design, solution, rates, ranges)
    if spec.weight or spec.robust:  # a parcel has no weight, so its range uses the unweighted SEE
        residuals = design.y - equation.predict(design.matrix)
        see = float(np.sqrt(residuals @ residuals / equation.residual_df))
        equation = replace(equation, see=see)
    if not spec.response.is_linear:
        factor = _retransformation_factor(design, equation)
        equation = replace(equation, retransformation_factor=factor)
    return RegressionFit(design, equation, solution, columns, weights, steps, excluded, converged)


def _restrict_to_columns(design: RegressionDesign, columns: IntArray) -> RegressionDesign:
    """Drop the terms that have none of those columns. Other binaries left out are fixed at zero."""
    selected = set(columns.tolist())
    terms, encodings = [], []
    for term, start, encoding in design.term_spans():
        free = free_levels(term)
        dropped = [level for level in free if start + level not in selected]
        if term.fixed or len(dropped) < len(free):
            terms.append(replace(term, fixed=term.fixed | dict.fromkeys(dropped, 0.0)))
            encodings.append(encoding)
    matrix = DesignMatrix.from_terms(terms, encodings, len(design))
    return replace(design, terms=tuple(terms), matrix=matrix)


def _are_negligible(changes: FloatArray, solution: LeastSquaresSolution, sales: int) -> bool:
    """Return whether no rate changed by more than a thousandth of its standard error."""
    rmse = np.sqrt(solution.residual_squares / sales)
    se = np.linalg.norm(solution.covariance_root, axis=1) * rmse
    return bool(np.all(np.abs(changes) <= 1e-3 * se + 1e-9 * np.abs(solution.coefficients)))


def _huber_weights(design: RegressionDesign, equation: RegressionEquation) -> FloatArray:
    """Return the appraiser's weights × min(1, ks / |residual|), with the scale s from the MAD."""
    weights = np.ones(len(design)) if design.weights is None else design.weights
    sizes = np.abs(design.y - equation.predict(design.matrix)) * np.sqrt(weights)
    scale = max(float(np.median(sizes)) / _NORMAL_MAD, 1e-12 * float(sizes.max()), 1e-300)
    threshold = _HUBER_K * scale
    return np.asarray(weights * threshold / np.maximum(sizes, threshold))


def _build_equation(
    design: RegressionDesign, solution: LeastSquaresSolution, rates: FloatArray, ranges: bool
) -> RegressionEquation:
    free = design.free_columns
    columns = free[solution.estimated_columns]
    df = len(design) - len(columns) + solution.active_constraints
    if df < 1:
        raise AppraisalError(f"Too few sales: {len(design):,} for {len(columns):,} coefficients.")
    mse = solution.residual_squares / df
    width = len(rates)
    covariance = (0.0,) * (width * (width + 1) // 2)
    if ranges:
        matrix = np.zeros((width, width))
        matrix[np.ix_(columns, columns)] = solution.unscaled_covariance * mse
        covariance = tuple(matrix[np.tri(width, dtype=bool)].tolist())
    aliases = tuple(
        AliasedColumn(int(free[aliased]), {int(columns[i]): w for i, w in weights.items()})
        for aliased, weights in solution.aliases.items()
    )
    see = float(np.sqrt(mse))
    return RegressionEquation(
        design.terms, design.spec.constant, tuple(rates.tolist()), covariance, aliases, see, df
    )


def _retransformation_factor(design: RegressionDesign, equation: RegressionEquation) -> float:
    """Return the multiplier that puts the values in dollars at the level that `spec.level` asks."""
    prices = design.transform.to_dollars(design.y)
    values = design.transform.to_dollars(equation.predict(design.matrix))
    ratios = values[values > 0] / prices[values > 0]
    if not len(ratios):
        return 1
    factors = {
        "median": 1 / np.median(ratios),
        "mean": np.mean(1 / ratios),  # Duan's smearing estimate
        "total": prices.sum() / values.sum(),
    }
    return float(factors[design.spec.level])
