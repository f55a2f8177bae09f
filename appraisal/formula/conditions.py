"""Evaluate the condition of a property class, in the same way for sales and for parcels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag
from appraisal.formula.syntax import Call, Name, Node, Number, walk


def evaluate_condition(evaluator: Evaluator, condition: Node) -> tuple[FloatArray, list[Flag]]:
    """Return 1, 0 or NaN for each row, and flags that say why a row has NaN.

    "area = 0" asks for the zeros, as of vacant land, so a test against 0 reads the cell as written.
    The rest of the condition still takes it as unknown. That way a condition means the same alone
    and when it is joined to those of other classes.
    """
    table = evaluator.table
    written = {
        _written_name(name): table.column(name).as_written
        for name in compared_with_zero([condition])
    }
    evaluator = evaluator.with_table(table.with_lazy_columns(list(written), written.__getitem__))
    truth = evaluator.booleans(_read_zeros_as_written(condition))
    return truth, evaluator.pop_flags(np.isnan(truth))


def compared_with_zero(nodes: Sequence[Node]) -> Iterator[str]:
    """Yield each column that is tested against 0."""
    names = {_tested_column(inner) for outer in nodes for inner in walk(outer)}
    yield from sorted(filter(None, names))


def _tested_column(node: Node) -> str | None:
    match node:
        case Call("=" | "<>" | ">" | "<=", (Name(name), Number(0))):
            return name
    return None


def _written_name(name: str) -> str:
    return f"{name} as written"


def _read_zeros_as_written(node: Node) -> Node:
    if not isinstance(node, Call):
        return node
    if name := _tested_column(node):
        return replace(node, arguments=(Name(_written_name(name)), node.arguments[1]))
    return replace(node, arguments=tuple(map(_read_zeros_as_written, node.arguments)))
