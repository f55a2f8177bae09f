"""What every model form provides. Pages, commands and exports know nothing else about a form."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from appraisal.approaches.results import CalibrationResults
from appraisal.approaches.sales_used import SalesBasis
from appraisal.arrays import FloatArray, IntArray
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag
from appraisal.formula.syntax import Node
from appraisal.progress import Progress
from appraisal.specification import Specification
from appraisal.subtasks import PendingResults, Subtask

INTERACTION_PART = "interaction"  # the `part` of a line that depends on several characteristics
EQUATION_FOR = "Equation for"  # starts the `level` of a line that names its group's equation


@dataclass(frozen=True)
class LineItemArray:
    """One line of a value's breakdown, for every row of a table at once."""

    term: str
    levels: tuple[str, ...]
    level_index: IntArray | None  # each row's position in `levels`, if there are levels
    quantity: FloatArray
    rate: FloatArray
    amount: FloatArray
    part: str = ""  # a hybrid model's part, or a group of a market model's lines
    is_factor: bool = False  # its rate multiplies the earlier lines; its amount is what that adds


@dataclass(frozen=True)
class WeightedComparable:
    """A comparable sale, and how far it moved one parcel's value."""

    parcel: str
    date: dt.date | None
    price: float
    table_value: float  # its value from the model's tables alone, at its sale date
    miles: float | None
    weight: float
    amount: float  # in dollars; these add up to the parcel's line item for comparables

    @property
    def difference(self) -> float:
        """The share by which its price exceeds its value from the tables."""
        return self.price / self.table_value - 1


@dataclass(frozen=True)
class ValueEstimate:
    """A model's line items, flags and ranges for every row of a table."""

    line_items: list[LineItemArray]
    flags: list[Flag]
    # In dollars: the 90% prediction interval (low, high), the 90% confidence interval of the mean
    # (mean_low, mean_high), and the land value (land). An approach gives those that it has.
    columns: dict[str, FloatArray]
    comparables: Callable[[int], list[WeightedComparable]] | None = None  # of a row, by weight

    @property
    def first_comparables(self) -> list[WeightedComparable]:
        """The comparables of the first row."""
        return self.comparables(0) if self.comparables else []

    @property
    def total(self) -> FloatArray:
        """Each row's value, which is the sum of its line items."""
        total = self.line_items[0].amount.copy()
        for line in self.line_items[1:]:
            total += line.amount
        return total


@dataclass(frozen=True)
class LevelRate:
    """The rate of one level of a category, formatted for display."""

    level: str
    effect: str
    sales: int


@dataclass(frozen=True)
class EquationClause:
    """One term of the equation in words: a single rate, or a table of them."""

    effect: str  # such as "+ $85.00"
    description: str  # such as "per sq ft of Living area"
    part: str = ""
    levels: tuple[LevelRate, ...] = ()


class Approach(Protocol):
    """Anything that turns parcels into line items. It need have no sales, no fit and no range."""

    def nodes(self) -> list[Node]:
        """Return the parsed expressions that it evaluates for a parcel."""

    def estimate(self, evaluator: Evaluator, ranges: bool = True) -> ValueEstimate:
        """Value every row. Without `ranges` it is faster, and the intervals are not to be used."""


class ValuationModel(Approach, Protocol):
    """A calibrated model. It is plain data, and holds all that was learned from the sales."""

    @property
    def specification(self) -> Specification: ...

    @property
    def valuation_date(self) -> dt.date | None: ...

    @property
    def basis(self) -> SalesBasis: ...

    def equation(
        self, group: str = "", dictionary: DataDictionary = NO_DICTIONARY
    ) -> list[EquationClause]:
        """Describe the model's equation, or one group's, in words, with the dictionary's labels."""


@dataclass(frozen=True)
class Calibration:
    """A run: the model, its statistics, and a row for each sale used (see sales_used.py)."""

    model: ValuationModel
    results: CalibrationResults
    sales: pd.DataFrame


class Calibrator(Protocol):
    """A calibration in two steps, so that other workers can run its subtasks.

    Any worker that makes one from the same sales and specification gets the same subtasks.
    """

    def subtasks(self) -> list[Subtask]:
        """Return the independent parts of the work, such as the cross-validation's folds."""

    def finish(self, pending: PendingResults, progress: Progress) -> Calibration:
        """Do the rest of the work, and combine it with the results of the subtasks."""
