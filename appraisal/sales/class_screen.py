"""The screen that keeps the sales of one property class."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from appraisal.arrays import BoolArray
from appraisal.formula.conditions import evaluate_condition
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.functions import parse_expression
from appraisal.sales.screen_rules import BaseScreen
from appraisal.sales.transfers import Transfers


@dataclass(frozen=True, kw_only=True)
class ClassScreen(BaseScreen):
    """Keeps one class. Its condition is about the property, so it also says what a model covers."""

    rule: Literal["class"] = "class"
    name: str
    keep: str

    def __post_init__(self) -> None:
        parse_expression(self.keep)

    def describe(self) -> str:
        return f"Not in the class {self.name}"

    def excludes(self, sales: Transfers, remaining: BoolArray) -> BoolArray:
        return ~meets_condition(sales.evaluator(), self.keep)


def meets_condition(evaluator: Evaluator, condition: str) -> BoolArray:
    """Return the rows where a class's condition is true. An empty one is true of them all."""
    truth, _ = evaluate_condition(evaluator, parse_expression(condition or "1"))
    return np.asarray(truth == 1)  # a blank only means "not this class"
