"""The summary, ANOVA and coefficient tables, with SPSS's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from appraisal.arrays import FloatArray
from appraisal.calibration.least_squares import Solution


@dataclass(frozen=True)
class Summary:
    n: int
    predictors: int
    r: float
    r2: float
    adj_r2: float
    centred: bool  # False without a constant, when R² is measured about zero
    see: float
    cov: float
    mean_price: float
    durbin_watson: float


@dataclass(frozen=True)
class Anova:
    regression_squares: float
    residual_squares: float
    total_squares: float
    regression_df: int
    residual_df: int
    total_df: int
    regression_mean_square: float
    residual_mean_square: float
    f: float
    p: float


@dataclass(frozen=True)
class Coefficient:
    name: str
    sales: int
    b: float
    se: float
    beta: float
    t: float
    p: float
    low: float  # 95% limits
    high: float
    partial_r: float
    part_r: float
    tolerance: float
    vif: float


def _quotient(above: float, below: float) -> float:
    return above / below if below else np.nan


def anova_table(solution: Solution, n: int, constant: bool) -> Anova:
    regression_df, residual_df = len(solution.kept) - constant, n - len(solution.kept)
    explained = max(solution.total_squares - solution.residual_squares, 0)
    regression_mean = _quotient(explained, regression_df)
    residual_mean = solution.residual_squares / residual_df
    f = _quotient(regression_mean, residual_mean)
    return Anova(
        explained,
        solution.residual_squares,
        solution.total_squares,
        regression_df,
        residual_df,
        n - constant,
        regression_mean,
        residual_mean,
        f,
        float(special.fdtrc(regression_df, residual_df, f)),
    )


def summary_table(anova: Anova, prices: FloatArray, residuals: FloatArray) -> Summary:
    """The residuals come in order of sale, for Durbin-Watson."""
    r2 = anova.regression_squares / anova.total_squares
    see, mean_price = float(np.sqrt(anova.residual_mean_square)), float(prices.mean())
    return Summary(
        n=len(prices),
        predictors=anova.regression_df,
        r=float(np.sqrt(r2)),
        r2=r2,
        adj_r2=1 - (1 - r2) * anova.total_df / anova.residual_df,
        centred=anova.total_df < len(prices),
        see=see,
        cov=_quotient(100 * see, mean_price),
        mean_price=mean_price,
        durbin_watson=_quotient(
            float(np.sum(np.diff(residuals) ** 2)), float(residuals @ residuals)
        ),
    )


def coefficient_table(
    solution: Solution, anova: Anova, names: Sequence[str], sales: Sequence[int]
) -> tuple[Coefficient, ...]:
    b, df = solution.coefficients, anova.residual_df
    diagonal = np.diag(solution.unscaled_covariance)
    se = np.sqrt(diagonal * anova.residual_mean_square)
    margin = special.stdtrit(df, 0.975) * se
    spread = np.where(solution.column_squares > 0, solution.column_squares, np.nan)
    predictor = np.where(np.isnan(spread), np.nan, 1)  # these columns are blank for the constant
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit has no error to divide by
        t = b / se
        columns = (
            b,
            se,
            b * np.sqrt(spread / anova.total_squares),
            t,
            2 * special.stdtr(df, -np.abs(t)),
            b - margin,
            b + margin,
            predictor * t / np.sqrt(t**2 + df),
            predictor * b / np.sqrt(diagonal * anova.total_squares),
            1 / (diagonal * spread),
            diagonal * spread,
        )
    rows = np.column_stack(columns).tolist()
    return tuple(Coefficient(n, s, *row) for n, row, s in zip(names, rows, sales, strict=True))
