"""A dependent variable such as price per square foot, and the way back from it to dollars."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Node, Number, label

_HALF = Number(0.5, "0.5")
Operation = Literal["/", "*", "^", "ln"]


@dataclass(frozen=True)
class Response:
    """What is added to or multiplied by another column is an adjusted price, and stays."""

    price: Node
    steps: tuple[tuple[Operation, Node], ...] = ()  # from the price outward

    @classmethod
    def of(cls, node: Node, logged: bool = False) -> "Response":
        step: tuple[Operation, Node]
        match node:
            case _ if logged:
                inner, step = node, ("ln", _HALF)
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
        rest = cls.of(inner)
        return cls(rest.price, (*rest.steps, step))

    @property
    def linear(self) -> bool:
        return all(operation in "/*" for operation, _ in self.steps)

    @property
    def logged(self) -> bool:
        return bool(self.steps) and self.steps[-1][0] == "ln"

    @property
    def nodes(self) -> list[Node]:
        return [operand for operation, operand in self.steps if operation == "/"]

    def bind(self, scope: Scope) -> tuple["Scale", list[Flag]]:
        operands, flags = [], []
        for operation, node in self.steps:
            operand = scope.numbers(node)
            flags += scope.take_flags(np.isnan(operand))
            flags.append(
                Flag(
                    Severity.MISSING,
                    FlagCode.NOT_POSITIVE,
                    np.flatnonzero(operand <= 0),
                    label(node),
                )
            )
            operands.append((operation, np.where(operand > 0, operand, np.nan)))
        return Scale(tuple(operands)), flags


@dataclass(frozen=True)
class Scale:
    """A response, for the rows of one table."""

    steps: tuple[tuple[Operation, FloatArray], ...]

    @np.errstate(all="ignore")
    def from_dollars(self, values: FloatArray) -> FloatArray:
        for operation, operand in self.steps:
            functions = {"/": np.divide, "*": np.multiply, "^": np.power}
            values = np.log(values) if operation == "ln" else functions[operation](values, operand)
        return values

    @np.errstate(all="ignore")
    def to_dollars(self, values: FloatArray) -> FloatArray:
        for operation, operand in reversed(self.steps):
            if operation == "ln":
                values = np.exp(np.minimum(values, 300))
            elif operation == "^":
                values = np.sign(values) * np.abs(values) ** (1 / operand)
            else:
                values = values * operand if operation == "/" else values / operand
        return values
