"""What every model form provides. Pages, commands and exports know nothing else about a form."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from appraisal.approaches.basis import Basis
from appraisal.approaches.results import Results
from appraisal.arrays import FloatArray, IntArray
from appraisal.formula.flags import Flag
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Node
from appraisal.progress import Progress
from appraisal.specification import Specification
from appraisal.subtasks import PendingResults, Subtask


@dataclass(frozen=True)
class Line:
    """One line item, for every row of a table at once."""

    term: str
    levels: tuple[str, ...]
    slot: IntArray | None  # each row's position in levels, where there are levels
    quantity: FloatArray
    rate: FloatArray
    amount: FloatArray
    part: str = ""
    factor: bool = False  # the rate multiplies what came before, and the amount is what that adds


@dataclass(frozen=True)
class Comparable:
    """A sale that moved a value."""

    parcel: str
    date: dt.date | None
    price: float
    table_value: float  # what the tables alone give it, at its own date
    miles: float | None
    weight: float
    amount: float  # in dollars; a parcel's comparables total its line for them

    @property
    def difference(self) -> float:
        return self.price / self.table_value - 1


@dataclass(frozen=True)
class Estimate:
    lines: list[Line]
    flags: list[Flag]
    # In dollars: the 90% limits for one price (low, high) and for the mean of like properties
    # (mean_low, mean_high); and land, if the form tells it from the building.
    columns: dict[str, FloatArray]
    comparables: Callable[[int], list[Comparable]] | None = None  # of a row, the weightiest first

    @property
    def first_comparables(self) -> list[Comparable]:
        return self.comparables(0) if self.comparables else []

    @property
    def total(self) -> FloatArray:
        total = self.lines[0].amount.copy()
        for line in self.lines[1:]:
            total += line.amount
        return total


@dataclass(frozen=True)
class LevelRate:
    level: str
    effect: str
    sales: int


@dataclass(frozen=True)
class Clause:
    """One term of the equation in words: a single rate, or a table of them."""

    lead: str
    words: str
    part: str = ""
    levels: tuple[LevelRate, ...] = ()


class Model(Protocol):
    """Plain data: all that was learnt from the sales."""

    @property
    def specification(self) -> Specification: ...

    @property
    def valuation_date(self) -> dt.date | None: ...

    @property
    def basis(self) -> Basis: ...

    def nodes(self) -> list[Node]:
        """The expressions that it works out for a parcel."""

    def estimate(self, scope: Scope, ranges: bool = True) -> Estimate: ...

    def equation(self, group: str = "") -> list[Clause]: ...


@dataclass(frozen=True)
class Calibration:
    model: Model
    results: Results
    sales: pd.DataFrame  # exactly the sales used; see casewise.py


class Calibrator(Protocol):
    """A calibration in two steps, so that other workers can run its subtasks.

    Any worker that makes one from the same sales and specification gets the same subtasks.
    """

    def subtasks(self) -> list[Subtask]:
        """Return the independent parts of the work, such as the cross-validation's folds."""

    def finish(self, pending: PendingResults, progress: Progress) -> Calibration:
        """Do the rest of the work, and combine it with the results of the subtasks."""
