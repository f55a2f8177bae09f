"""What every model form provides. Pages, commands and exports know nothing else about a form."""

import datetime as dt
from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from appraisal.arrays import FloatArray, IntArray
from appraisal.calibration.basis import Basis
from appraisal.calibration.regression_tables import Anova, Coefficient, Summary
from appraisal.formula.flags import Flag
from appraisal.formula.scope import Scope
from appraisal.ratios.statistics import RatioStatistics
from appraisal.sales.selection import Omission
from appraisal.specification import Specification


@dataclass(frozen=True)
class Line:
    """One line item, for every row of a table at once."""

    term: str
    levels: tuple[str, ...]
    slot: IntArray  # each row's position in levels, where there are levels
    quantity: FloatArray
    rate: FloatArray
    amount: FloatArray


@dataclass(frozen=True)
class Estimate:
    lines: list[Line]
    flags: list[Flag]
    below: FloatArray  # from the total down to the 90% range's low end
    above: FloatArray

    @property
    def total(self) -> FloatArray:
        return total_of(self.lines)


def total_of(lines: list[Line]) -> FloatArray:
    total = lines[0].amount.copy()
    for line in lines[1:]:
        total += line.amount
    return total


@dataclass(frozen=True)
class LevelRate:
    level: str
    rate: float
    sales: int
    remark: str  # "base" or "left out" where the rate was not estimated


@dataclass(frozen=True)
class Clause:
    """One term of the equation in words: a single rate, or a table of them."""

    words: str
    rate: float | None
    levels: tuple[LevelRate, ...] = ()


class Model(Protocol):
    """Plain data: all that was learnt from the sales."""

    @property
    def specification(self) -> Specification: ...

    @property
    def valuation_date(self) -> dt.date | None: ...

    @property
    def basis(self) -> Basis: ...

    def estimate(self, scope: Scope) -> Estimate: ...

    def equation(self) -> list[Clause]: ...


@dataclass(frozen=True)
class Results:
    rows: int  # in the file: the sales used plus the omissions
    omissions: tuple[Omission, ...]
    notes: tuple[str, ...]
    summary: Summary
    anova: Anova
    coefficients: tuple[Coefficient, ...]
    ratios: RatioStatistics | None  # None where the dependent variable goes below zero
    fingerprint: str  # equal between runs on the same sales and prices


@dataclass(frozen=True)
class Calibration:
    model: Model
    results: Results
    sales: pd.DataFrame  # exactly the sales used: see results.sales_used
