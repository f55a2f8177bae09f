"""The analysis of variance and the model summary, which need only a model's residuals."""

import hashlib

import numpy as np
from scipy import special

from appraisal.approaches.results import AnovaTable, ModelSummary, SignificanceTest
from appraisal.arrays import FloatArray

_CONFIDENCE_LEVELS = (0.90, 0.95, 0.99)


def divide_or_nan(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else np.nan


def anova_table(
    y: FloatArray, weights: FloatArray | None, rss: float, residual_df: int, centered: bool
) -> AnovaTable:
    """Return the ANOVA of a fit to `y` whose residual sum of squares is `rss`.

    The total sum of squares is about the mean if `centered`, and otherwise about zero.
    """
    squares = (y - np.average(y, weights=weights) if centered else y) ** 2
    tss = float(np.sum(squares if weights is None else squares * weights))
    total_df = len(y) - 1 if centered else len(y)
    model_df = total_df - residual_df
    msr = divide_or_nan(tss - rss, model_df)
    mse = rss / residual_df
    f = divide_or_nan(msr, mse)
    p = float(special.fdtrc(model_df, residual_df, f))
    return AnovaTable(tss - rss, rss, tss, model_df, residual_df, total_df, msr, mse, f, p)


def model_summary(
    anova: AnovaTable, residuals: FloatArray, prices: FloatArray, values: FloatArray
) -> ModelSummary:
    """Return R², SEE and COV. The residuals must be in order of sale, for Durbin-Watson."""
    r2 = divide_or_nan(anova.regression_squares, anova.total_squares)
    dollar_see = float(np.sqrt(np.sum((prices - values) ** 2) / anova.residual_df))
    squared_differences = float(np.sum(np.diff(residuals) ** 2))
    return ModelSummary(
        n=len(prices),
        predictors=anova.regression_df,
        r=float(np.sqrt(max(r2, 0))),
        r2=r2,
        adj_r2=1 - (1 - r2) * anova.total_df / anova.residual_df,
        centered=anova.total_df < len(prices),
        see=float(np.sqrt(anova.residual_mean_square)),
        durbin_watson=divide_or_nan(squared_differences, float(residuals @ residuals)),
        dollar_see=dollar_see,
        mean_price=float(prices.mean()),
        cov=divide_or_nan(100 * dollar_see, float(prices.mean())),
    )


def critical_values(anova: AnovaTable) -> list[tuple[float, float, float]]:
    """Return each confidence level, with the two-sided t and the F that a result must exceed."""
    rows = []
    for confidence in _CONFIDENCE_LEVELS:
        t = special.stdtrit(anova.residual_df, (1 + confidence) / 2)
        f = special.fdtri(anova.regression_df, anova.residual_df, confidence)
        rows.append((confidence, float(t), float(f)))
    return rows


def partial_f_test(reduced: AnovaTable, full: AnovaTable) -> SignificanceTest:
    """Test a model against one nested in it: F = (drop in RSS / drop in df) / MSE of the full."""
    df = reduced.residual_df - full.residual_df
    drop_per_df = divide_or_nan(reduced.residual_squares - full.residual_squares, df)
    f = divide_or_nan(drop_per_df, full.residual_mean_square)
    return SignificanceTest(f, df, float(special.fdtrc(df, full.residual_df, f)))


def response_fingerprint(y: FloatArray, weights: FloatArray | None) -> str:
    """Hash the dependent variable and its weights, in any order. R² compares where this agrees."""
    weight_bytes = b"" if weights is None else np.sort(weights).round(9).tobytes()
    return hashlib.sha256(np.sort(y).tobytes() + weight_bytes).hexdigest()[:16]
