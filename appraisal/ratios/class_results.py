"""The main results of one property class's study. Unlike classes are never pooled."""

import math
from dataclasses import dataclass
from typing import Self

from appraisal.errors import AppraisalError
from appraisal.ratios.context import StudyContext
from appraisal.ratios.estimates import RatioEstimates
from appraisal.ratios.standard import RatioStandard
from appraisal.ratios.verdicts import NOT_STUDIED, TOO_FEW, RatioVerdict, overall_verdict
from appraisal.sales.selection import SelectionProblem


@dataclass(frozen=True)
class ClassResult:
    """A class's statistics and the ranges that apply to it, or else why it has none."""

    standard: RatioStandard
    estimates: RatioEstimates | None = None
    in_sample: bool = False  # its values come from a model that was fitted to these sales
    is_time_adjusted: bool = False  # or else each sale is valued as of its own date
    problem: str = ""  # what stopped the study, other than having no sales

    @classmethod
    def from_context(cls, context: StudyContext) -> Self:
        try:
            study = context.study
        except AppraisalError as error:
            has_no_sales = error.code is SelectionProblem.NO_SALES
            return cls(context.standard, problem="" if has_no_sales else str(error))
        allows_for_time = study.pairs.is_time_adjusted or study.pairs.source.at_sale_date
        return cls(study.standard, study.overall, study.in_sample, allows_for_time)

    @property
    def sale_count(self) -> int:
        return self.estimates.n if self.estimates else 0

    @property
    def level(self) -> float:
        """The median ratio, or NaN with no sales."""
        return self.estimates["median"].point if self.estimates else math.nan

    @property
    def cod(self) -> float:
        return self.estimates["cod"].point if self.sale_count > 1 and self.estimates else math.nan

    @property
    def verdict(self) -> RatioVerdict:
        if self.problem:
            return RatioVerdict(NOT_STUDIED, self.problem)
        if self.estimates is None:
            return RatioVerdict(TOO_FEW, "It has no sales with a value")
        return overall_verdict(self.estimates, self.standard)
