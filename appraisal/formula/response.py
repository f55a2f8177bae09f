"""A model's dependent variable, such as ln(price / area), and its inverse back to dollars."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.syntax import Call, Node, Number, node_label

Operation = Literal["/", "*", "^", "ln"]
_UFUNCS = {"/": np.divide, "*": np.multiply, "^": np.power}
_HALF = Number(0.5, "0.5")  # the exponent of sqrt, and a placeholder for the operand that ln lacks


@dataclass(frozen=True)
class Response:
    """A price, and the invertible steps that turn it into the dependent variable.

    A sum, or a product of two columns, is an adjusted price: it stays in `price`.
    """

    price: Node
    steps: tuple[tuple[Operation, Node], ...] = ()  # from the price outward

    @classmethod
    def from_node(cls, node: Node, take_log: bool = False) -> "Response":
        """Split an expression into its price and steps. `take_log` adds a final logarithm."""
        step: tuple[Operation, Node]
        match node:
            case _ if take_log:
                inner = node
                step = ("ln", _HALF)
            case Call("/", (inner, divisor)) if not isinstance(inner, Number):
                step = ("/", divisor)
            case Call("*", (inner, Number() as n)) | Call("*", (Number() as n, inner)) if n.value:
                step = ("*", n)
            case Call("^", (inner, Number() as n)) if n.value:
                step = ("^", n)
            case Call("sqrt" | "ln" as function, (inner,)):
                step = ("ln" if function == "ln" else "^", _HALF)
            case _:
                return cls(node)
        rest = cls.from_node(inner)
        return cls(rest.price, (*rest.steps, step))

    @property
    def is_linear(self) -> bool:
        return all(operation in ("/", "*") for operation, _ in self.steps)

    @property
    def is_log(self) -> bool:
        return bool(self.steps) and self.steps[-1][0] == "ln"

    @property
    def divisors(self) -> list[Node]:
        """The expressions that the price is divided by."""
        return [operand for operation, operand in self.steps if operation == "/"]

    def evaluate(self, evaluator: Evaluator) -> tuple["ResponseTransform", list[Flag]]:
        """Evaluate the steps' operands on a table, and flag the rows where one is not positive."""
        steps, flags = [], []
        for operation, node in self.steps:
            operand = evaluator.numbers(node)
            flags += evaluator.pop_flags(np.isnan(operand))
            rows = np.flatnonzero(operand <= 0)
            flags.append(Flag(Severity.MISSING, FlagCode.NOT_POSITIVE, rows, node_label(node)))
            steps.append((operation, np.where(operand > 0, operand, np.nan)))
        return ResponseTransform(tuple(steps)), flags


@dataclass(frozen=True)
class ResponseTransform:
    """Converts between dollars and the dependent variable, for the rows of one table."""

    steps: tuple[tuple[Operation, FloatArray], ...]

    @np.errstate(all="ignore")
    def from_dollars(self, values: FloatArray) -> FloatArray:
        for operation, operand in self.steps:
            values = np.log(values) if operation == "ln" else _UFUNCS[operation](values, operand)
        return values

    @np.errstate(all="ignore")
    def to_dollars(self, values: FloatArray) -> FloatArray:
        for operation, operand in reversed(self.steps):
            if operation == "ln":
                values = np.exp(np.minimum(values, 300))  # the cap prevents overflow
            elif operation == "^":
                values = np.sign(values) * np.abs(values) ** (1 / operand)
            else:
                values = values * operand if operation == "/" else values / operand
        return values
