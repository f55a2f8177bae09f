"""The summary, ANOVA and coefficient tables of one fitted equation."""

import numpy as np
from scipy import special

from appraisal.approaches.regression.fitting import Fit
from appraisal.approaches.regression.fixed_effects import triangle_of
from appraisal.approaches.regression.matrix import slot_names
from appraisal.approaches.regression.wording import effect
from appraisal.approaches.results import Anova, Coefficient, Summary, Test
from appraisal.arrays import FloatArray

LEVELS = (0.90, 0.95, 0.99)


def _quotient(above: float, below: float) -> float:
    return above / below if below else np.nan


def anova_table(
    y: FloatArray,
    weights: FloatArray | None,
    residual_squares: float,
    residual_df: int,
    centred: bool,
) -> Anova:
    spread = (y - np.average(y, weights=weights) * centred) ** 2
    total, total_df = (
        float(np.sum(spread if weights is None else spread * weights)),
        len(y) - centred,
    )
    regression_df = total_df - residual_df
    regression_mean = _quotient(total - residual_squares, regression_df)
    residual_mean = residual_squares / residual_df
    f = _quotient(regression_mean, residual_mean)
    p = float(special.fdtrc(regression_df, residual_df, f))
    return Anova(
        total - residual_squares,
        residual_squares,
        total,
        regression_df,
        residual_df,
        total_df,
        regression_mean,
        residual_mean,
        f,
        p,
    )


def anova_of(fit: Fit) -> Anova:
    squares = fit.solution.residual_squares
    if fit.equation.is_hybrid:
        squares = float(np.sum(fit.residuals**2 * (1 if fit.weights is None else fit.weights)))
    return anova_table(fit.design.y, fit.weights, squares, fit.equation.residual_df, fit.centred)


def summary_table(
    anova: Anova, in_time: FloatArray, prices: FloatArray, values: FloatArray
) -> Summary:
    """`in_time` is the residuals in order of sale, for Durbin-Watson."""
    r2 = _quotient(anova.regression_squares, anova.total_squares)
    dollar_see = float(np.sqrt(np.sum((prices - values) ** 2) / anova.residual_df))
    return Summary(
        n=len(prices),
        predictors=anova.regression_df,
        r=float(np.sqrt(max(r2, 0))),
        r2=r2,
        adj_r2=1 - (1 - r2) * anova.total_df / anova.residual_df,
        centred=anova.total_df < len(prices),
        see=float(np.sqrt(anova.residual_mean_square)),
        durbin_watson=_quotient(float(np.sum(np.diff(in_time) ** 2)), float(in_time @ in_time)),
        dollar_see=dollar_see,
        mean_price=float(prices.mean()),
        cov=_quotient(100 * dollar_see, float(prices.mean())),
    )


def _robust_variances(fit: Fit) -> FloatArray:
    """White's, with the usual correction for degrees of freedom (HC1)."""
    weights = np.ones(len(fit.design)) if fit.weights is None else fit.weights
    slopes = fit.equation.slopes(fit.design.matrix)
    meat = triangle_of(slopes, fit.slots, fit.design.y, (weights * fit.residuals) ** 2)[:-1, :-1]
    spread: FloatArray = np.sum((meat @ fit.solution.unscaled_covariance) ** 2, axis=0)
    return spread * len(weights) / fit.equation.residual_df


def coefficient_table(fit: Fit, anova: Anova) -> tuple[Coefficient, ...]:
    design, solution, df = fit.design, fit.solution, anova.residual_df
    b, diagonal = solution.coefficients, np.sum(solution.root**2, axis=1)
    diagonal[diagonal == 0] = np.nan  # held at a limit
    robust = design.spec.errors == "robust"
    se = np.sqrt(
        _robust_variances(fit) + 0 * diagonal if robust else diagonal * anova.residual_mean_square
    )
    margin = special.stdtrit(df, 0.975) * se
    usual = (solution.column_squares > 0) & (not fit.equation.is_hybrid)
    spread = np.where(usual, solution.column_squares, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit has no error to divide by
        t, part = b / se, b / np.sqrt(diagonal * anova.total_squares) + 0 * spread
        partial = part / np.sqrt(part**2 + anova.residual_squares / anova.total_squares)
        beta, p = b * np.sqrt(spread / anova.total_squares), 2 * special.stdtr(df, -np.abs(t))
        vif = diagonal * spread
        figures = np.c_[b, se, beta, t, p, b - margin, b + margin, partial, part, 1 / vif, vif]
    rows = dict(zip(fit.slots.tolist(), figures.tolist(), strict=True))
    names, table = slot_names(design.terms), []
    for slot, at, term in [(0, 0, None), *design.slots()]:
        chosen = term and at in term.fixed and design.spec.options_of(term.source).fixed is not None
        if term and chosen:
            rows[slot] = [term.fixed[at], *[np.nan] * 10]
        if row := rows.get(slot):
            remark = "fixed" if chosen else "at its limit" if np.isnan(row[1]) else ""
            sales = term.sales[at] if term else len(design)
            table.append(
                Coefficient(names[slot], effect(design.spec, term, row[0]), remark, sales, *row)
            )
    return tuple(table)


def leverages(fit: Fit) -> FloatArray:
    inverse = np.zeros((len(fit.equation.rates),) * 2)
    inverse[np.ix_(fit.slots, fit.slots)] = fit.solution.unscaled_covariance
    plain = fit.equation.slopes(fit.design.matrix).quadratic(inverse)
    return np.minimum(plain if fit.weights is None else plain * fit.weights, 1)


def breusch_pagan(fit: Fit) -> Test:
    """Koenker's form: n·R² of the squared residuals on the terms, or else on the fitted values."""
    design, spec = fit.design, fit.design.spec
    squares = fit.residuals**2 * (1 if design.weights is None else design.weights)
    squares -= squares.mean()
    plain = fit.weights is None and spec.constant and not fit.solution.binding
    if plain and not fit.equation.is_hybrid:
        explained = float(
            np.sum((fit.solution.root.T @ design.matrix.across(squares)[fit.slots]) ** 2)
        )
        df = len(fit.slots) - 1
    else:
        fitted = design.y - fit.residuals
        fitted -= fitted.mean()
        explained, df = _quotient(float(fitted @ squares) ** 2, float(fitted @ fitted)), 1
    statistic = len(design) * _quotient(explained, float(squares @ squares))
    return Test(statistic, df, float(special.chdtrc(df, statistic)))


def critical_values(anova: Anova) -> list[tuple[float, float, float]]:
    """At each level of confidence, the two-sided t and the F that a result must exceed."""
    df = anova.regression_df, anova.residual_df
    return [
        (c, float(special.stdtrit(df[1], (1 + c) / 2)), float(special.fdtri(*df, c)))
        for c in LEVELS
    ]


def f_test(simpler: Anova, fuller: Anova) -> Test:
    """Whether a model that contains another fits better than chance would."""
    df = simpler.residual_df - fuller.residual_df
    gain = _quotient(simpler.residual_squares - fuller.residual_squares, df)
    f = _quotient(gain, fuller.residual_mean_square)
    return Test(f, df, float(special.fdtrc(df, fuller.residual_df, f)))
