"""The statistics of one fitted equation: its ANOVA, coefficients, tests and casewise figures."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from appraisal.approaches.goodness_of_fit import anova_table, divide_or_nan
from appraisal.approaches.regression.equation import RegressionEquation
from appraisal.approaches.regression.fitting import RegressionFit
from appraisal.approaches.regression.fixed_effects import design_r_factor
from appraisal.approaches.regression.matrix import CONSTANT_NAME
from appraisal.approaches.regression.wording import format_constant, format_effect
from appraisal.approaches.results import AnovaTable, Coefficient, SignificanceTest
from appraisal.arrays import FloatArray


@dataclass(frozen=True)
class EquationResults:
    """An equation and its tables, as plain data that a worker can send back."""

    equation: RegressionEquation  # with `max_variance` set, so that it can flag unusual parcels
    converged: bool
    anova: AnovaTable
    coefficients: tuple[Coefficient, ...]


def summarize_fit(fit: RegressionFit) -> tuple[EquationResults, dict[str, FloatArray]]:
    """Return a fit's results, and its figures for each sale."""
    cases = _casewise_statistics(fit)
    leverage = cases["leverage"] if fit.weights is None else cases["leverage"] / fit.weights
    mse = fit.solution.residual_squares / fit.equation.residual_df
    equation = replace(fit.equation, max_variance=float(np.max(leverage)) * mse)
    anova = regression_anova(fit)
    return EquationResults(equation, fit.converged, anova, coefficient_table(fit, anova)), cases


def regression_anova(fit: RegressionFit) -> AnovaTable:
    rss = fit.solution.residual_squares
    if fit.equation.is_hybrid:  # its solution is only that of the linearized problem
        rss = float(np.sum(fit.residuals**2 * (1 if fit.weights is None else fit.weights)))
    return anova_table(fit.design.y, fit.weights, rss, fit.equation.residual_df, fit.centered)


def coefficient_table(fit: RegressionFit, anova: AnovaTable) -> tuple[Coefficient, ...]:
    """Return a row for each rate that was estimated, or fixed by the appraiser."""
    spec = fit.design.spec
    estimated = dict(zip(fit.columns.tolist(), _coefficient_statistics(fit, anova), strict=True))
    table = []
    if row := estimated.get(0):
        effect = format_constant(spec, row[0])
        table.append(Coefficient(CONSTANT_NAME, effect, _remark(row), len(fit.design), *row))
    for term, start, _ in fit.design.term_spans():
        for level, name in enumerate(term.coefficient_names):
            # A binary that selection left out is also in `term.fixed`, but has no row.
            if level in term.fixed and spec.term_options(term.spec_index).fixed is not None:
                row = [term.fixed[level], *[np.nan] * 10]
                remark = "fixed"
            elif row := estimated.get(start + level):
                remark = _remark(row)
            else:
                continue
            effect = format_effect(spec, term, row[0])
            table.append(Coefficient(name, effect, remark, term.sale_counts[level], *row))
    return tuple(table)


def _remark(statistics: list[float]) -> str:
    return "at its limit" if np.isnan(statistics[1]) else ""


def _coefficient_statistics(fit: RegressionFit, anova: AnovaTable) -> list[list[float]]:
    """Return the fields of `Coefficient` from `b` on, for each estimated rate.

    With d the diagonal of (X'X)⁻¹ and S a column's sum of squares: SE = √(d × MSE), VIF = d × S,
    beta = b √(S / TSS), and the part correlation is b / √(d × TSS).
    """
    solution = fit.solution
    b = solution.coefficients
    d = np.sum(solution.covariance_root**2, axis=1)
    d[d == 0] = np.nan  # held at a limit
    if fit.design.spec.errors == "robust":
        se = np.sqrt(np.where(np.isnan(d), np.nan, _robust_variances(fit)))
    else:
        se = np.sqrt(d * anova.residual_mean_square)
    margin = special.stdtrit(anova.residual_df, 0.975) * se
    # Betas, correlations and VIFs mean nothing for the constant, or in a hybrid.
    is_slope = (solution.column_squares > 0) & (not fit.equation.is_hybrid)
    squares = np.where(is_slope, solution.column_squares, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit has no error to divide by
        t = b / se
        p = 2 * special.stdtr(anova.residual_df, -np.abs(t))
        beta = b * np.sqrt(squares / anova.total_squares)
        part_r = np.where(is_slope, b / np.sqrt(d * anova.total_squares), np.nan)
        partial_r = part_r / np.sqrt(part_r**2 + anova.residual_squares / anova.total_squares)
        vif = d * squares
        table = np.c_[b, se, beta, t, p, b - margin, b + margin, partial_r, part_r, 1 / vif, vif]
    return list(table.tolist())


def _robust_variances(fit: RegressionFit) -> FloatArray:
    """Return White's variances (HC1): the diagonal of (X'X)⁻¹ X' diag(e²) X (X'X)⁻¹ × n / df."""
    weights = np.ones(len(fit.design)) if fit.weights is None else fit.weights
    x = fit.equation.jacobian(fit.design.matrix)
    r = design_r_factor(x, fit.columns, fit.design.y, (weights * fit.residuals) ** 2)[:-1, :-1]
    variances: FloatArray = np.sum((r @ fit.solution.unscaled_covariance) ** 2, axis=0)
    return variances * len(weights) / fit.equation.residual_df


def breusch_pagan(fit: RegressionFit) -> SignificanceTest:
    """Test for heteroscedasticity, in Koenker's form: n × R² of the squared residuals.

    They are regressed on the terms in ordinary least squares, and otherwise on the fitted values.
    """
    design = fit.design
    squares = fit.residuals**2 * (1 if design.weights is None else design.weights)
    squares -= squares.mean()
    is_linear = not (fit.equation.is_hybrid or fit.solution.active_constraints)
    if is_linear and fit.weights is None and design.spec.constant:
        products = design.matrix.transpose_dot(squares)[fit.columns]
        explained = float(np.sum((fit.solution.covariance_root.T @ products) ** 2))
        df = len(fit.columns) - 1
    else:
        fitted = design.y - fit.residuals
        fitted -= fitted.mean()
        explained = divide_or_nan(float(fitted @ squares) ** 2, float(fitted @ fitted))
        df = 1
    statistic = len(design) * divide_or_nan(explained, float(squares @ squares))
    return SignificanceTest(statistic, df, float(special.chdtrc(df, statistic)))


def _casewise_statistics(fit: RegressionFit) -> dict[str, FloatArray]:
    """Return each sale's figures, by their columns in `Calibration.sales`.

    Cook's distance is (e / SEE)² h / (1 − h)² / p, for leverage h. The caller divides by p, the
    number of coefficients, since it counts those of every group.
    """
    residuals = fit.residuals
    fitted = fit.design.y - residuals
    leverage = _leverage(fit)
    weighted = residuals if fit.weights is None else residuals * np.sqrt(fit.weights)
    # A robust fit's weights reduce a sale's influence, but must not hide its residual.
    pearson = residuals if fit.design.weights is None else residuals * np.sqrt(fit.design.weights)
    with np.errstate(all="ignore"):  # a perfect fit, or the only sale at its level
        see = np.sqrt(weighted @ weighted / fit.equation.residual_df)
        standardized = pearson / see
        cooks = (weighted / see) ** 2 * leverage / (1 - leverage) ** 2
    return {
        "estimate": fit.design.transform.to_dollars(fitted) * fit.equation.retransformation_factor,
        "fitted": fitted,
        "residual": residuals,
        "standardised": standardized,
        "leverage": leverage,
        "cooks": np.where(leverage > 1 - 1e-8, np.nan, cooks),
    }


def _leverage(fit: RegressionFit) -> FloatArray:
    """Return the diagonal of the hat matrix: w x'(X'WX)⁻¹x."""
    width = len(fit.equation.rates)
    inverse = np.zeros((width, width))
    inverse[np.ix_(fit.columns, fit.columns)] = fit.solution.unscaled_covariance
    unweighted = fit.equation.jacobian(fit.design.matrix).quadratic_form(inverse)
    return np.minimum(unweighted if fit.weights is None else unweighted * fit.weights, 1)
