"""What is reported of a run. The regression tables have SPSS's columns."""

from dataclasses import dataclass

from appraisal.approaches.regression.stepwise import Excluded, Step
from appraisal.ratios.statistics import RatioStatistics
from appraisal.sales.selection import Omission


@dataclass(frozen=True)
class Summary:
    """Of the dependent variable, in its own unit, except for the last three."""

    n: int
    predictors: int
    r: float
    r2: float
    adj_r2: float
    centred: bool  # False without a constant, when R² is measured about zero
    see: float
    durbin_watson: float
    dollar_see: float
    mean_price: float
    cov: float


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
    effect: str  # in dollars, as a percentage or as an exponent
    remark: str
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


@dataclass(frozen=True)
class Test:
    statistic: float
    df: int
    p: float


@dataclass(frozen=True)
class HeldOut:
    """How the model does on sales that it did not see, in dollars at their own dates."""

    n: int
    unvalued: int  # such as the only sale at its level
    ratios: RatioStatistics
    rmse: float
    r2: float


@dataclass(frozen=True)
class Group:
    name: str
    n: int
    summary: Summary | None  # None where the group is valued by the pooled model
    coefficients: tuple[Coefficient, ...]
    cod: float
    pooled_cod: float
    held_out_cod: float
    pooled_held_out_cod: float


@dataclass(frozen=True)
class Grouping:
    groups: tuple[Group, ...]
    pooled: Summary
    pooled_held_out: HeldOut | None
    chow: Test  # whether the groups' own rates fit better than chance would


@dataclass(frozen=True)
class Driver:
    name: str
    swing: float  # the share by which it moves a sale's value from the middle, on average


@dataclass(frozen=True)
class Coverage:
    """The share of held-out prices that fell within their 90% range."""

    overall: float
    by_fifth: tuple[float, ...]  # of value, from the cheapest


@dataclass(frozen=True)
class MarketFigures:
    drivers: tuple[Driver, ...]
    coverage: Coverage
    with_comparables: HeldOut | None  # for a model of tables alone: what it gives up


@dataclass(frozen=True)
class Results:
    rows: int  # in the file: the sales used plus the omissions
    omissions: tuple[Omission, ...]
    notes: tuple[str, ...]
    converged: bool
    summary: Summary
    anova: Anova
    coefficients: tuple[Coefficient, ...]  # with groups, the pooled model's
    steps: tuple[Step, ...]
    excluded: tuple[Excluded, ...]
    breusch_pagan: Test
    ratios: RatioStatistics | None  # None where the dependent variable goes below zero
    cross_validated: HeldOut | None
    latest: HeldOut | None
    grouping: Grouping | None
    fingerprint: str  # equal between runs on the same sales and dependent variable
    market: MarketFigures | None = None
