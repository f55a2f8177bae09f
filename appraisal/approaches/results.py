"""The statistics that are reported of a run. The regression tables have SPSS's columns.

Programs read these, so a field that is stored under another key can be read by that name too.
"""

from dataclasses import dataclass
from typing import Annotated

from appraisal.ratios.statistics import RatioStatistics
from appraisal.sales.selection import Omission
from appraisal.serialization import stored_as


@dataclass(frozen=True)
class ModelSummary:
    """Goodness of fit. All but the last three are of the dependent variable, not of dollars."""

    n: int
    predictors: int
    r: float
    r2: float
    adj_r2: float
    centered: Annotated[bool, stored_as("centred")]  # if not, R² is measured about zero
    see: float  # the standard error of the estimate: √(RSS / residual df)
    durbin_watson: float
    dollar_see: float
    mean_price: float
    cov: float  # the coefficient of variation: 100 × dollar_see / mean_price


@dataclass(frozen=True)
class AnovaTable:
    """Sums of squares, their degrees of freedom (df), and the F test of the whole model."""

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
    """One row of the coefficient table."""

    name: str
    effect: str  # `b` for display: in dollars, as a percentage or as an exponent
    remark: str  # for display, such as "fixed"
    sales: int
    b: float
    se: float  # NaN if the rate is fixed, or held at a limit
    beta: float  # standardized
    t: float
    p: float
    low: float  # the 95% confidence interval
    high: float
    partial_r: float
    part_r: float
    tolerance: float
    vif: float


@dataclass(frozen=True)
class SelectionStep:
    """A term that stepwise selection entered or removed, and the fit afterward."""

    action: str
    term: str
    r2: float
    adj_r2: float
    see: float
    r2_change: float
    f_change: float
    df: int
    p: float


@dataclass(frozen=True)
class ExcludedVariable:
    """A variable that stepwise selection left out, with its statistics if it were entered next."""

    name: str
    beta_in: float
    t: float
    p: float
    partial_r: float
    tolerance: float


@dataclass(frozen=True)
class SignificanceTest:
    """A test statistic, with its degrees of freedom and p-value."""

    statistic: float
    df: int
    p: float


@dataclass(frozen=True)
class HeldOutResults:
    """Accuracy on sales that the model was not fitted to, in dollars at their sale dates."""

    n: int
    unvalued: int  # sales that got no value, such as the only sale at its level
    ratios: RatioStatistics
    rmse: float
    r2: float


@dataclass(frozen=True)
class GroupResults:
    """One group's fit, beside the pooled model's fit to the same sales."""

    name: str
    n: int
    summary: ModelSummary | None  # None if the group is valued by the pooled model
    coefficients: tuple[Coefficient, ...]
    cod: float
    pooled_cod: float
    held_out_cod: float
    pooled_held_out_cod: float


@dataclass(frozen=True)
class GroupComparison:
    """A model for each group, compared with one pooled model."""

    groups: tuple[GroupResults, ...]
    pooled: ModelSummary
    pooled_held_out: HeldOutResults | None
    chow_test: Annotated[SignificanceTest, stored_as("chow")]  # of whether their rates differ


@dataclass(frozen=True)
class ValueDriver:
    """How much one characteristic matters in a market model."""

    name: str
    # The mean absolute deviation of its effect from the median, as a share of value.
    mean_absolute_effect: Annotated[float, stored_as("swing")]


@dataclass(frozen=True)
class IntervalCoverage:
    """The share of held-out prices that fell within their 90% prediction interval."""

    overall: float
    by_quintile: Annotated[tuple[float, ...], stored_as("by_fifth")]  # of value, the lowest first


@dataclass(frozen=True)
class MarketResults:
    """The statistics that only a market model has."""

    drivers: tuple[ValueDriver, ...]
    coverage: IntervalCoverage
    with_comparables: HeldOutResults | None  # for a model of tables alone: if it used comparables


@dataclass(frozen=True)
class PriceLeak:
    """A column of the model that comes from the sale price, or is suspected to."""

    column: str
    evidence: str
    is_proven: bool = True  # if not, the only evidence is a fit that is too good

    @property
    def title(self) -> str:
        if self.is_proven:
            return f"{self.column} comes from the sale price"
        return "The fit is too good to be true"

    @property
    def explanation(self) -> str:
        if self.is_proven:
            advice = "An unsold parcel has no price, so its value would be wrong. Leave it out."
        else:
            advice = "Check that no column was worked out from the price, or set after the sale."
        return f"{self.evidence} {advice}"

    @property
    def message(self) -> str:
        return f"{self.title}. {self.explanation}"


@dataclass(frozen=True)
class CalibrationResults:
    """All the statistics of a run. They are stored, and `appraisal fit --json` prints them."""

    row_count: Annotated[int, stored_as("rows")]  # in the file: the sales used plus the omissions
    omissions: tuple[Omission, ...]
    notes: tuple[str, ...]  # for display only
    converged: bool
    summary: ModelSummary
    anova: AnovaTable
    coefficients: tuple[Coefficient, ...]  # with groups, the pooled model's
    steps: tuple[SelectionStep, ...]
    excluded: tuple[ExcludedVariable, ...]
    breusch_pagan: SignificanceTest
    ratios: RatioStatistics | None  # None if the dependent variable goes below zero
    cross_validated: HeldOutResults | None
    latest_holdout: Annotated[HeldOutResults | None, stored_as("latest")]  # None without `holdout`
    grouping: GroupComparison | None
    fingerprint: str  # equal between runs on the same sales and dependent variable
    market: MarketResults | None = None
    leaks: tuple[PriceLeak, ...] = ()  # the notes have them too

    @property
    def is_held_out(self) -> bool:
        """Whether every figure is from cross-validation, because the fit has no in-sample ones."""
        return self.market is not None
