"""The functions and operators of the language: what each takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from appraisal import wording
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import COMPARISONS, Call, Node, Number, Text, parse, show, walk
from appraisal.tables.dates import days_from_parts
from appraisal.tables.options import Kind

_MANY = 10_000


@dataclass(frozen=True)
class Function:
    usage: str
    fewest: int
    most: int
    gives: Kind | None  # None: whatever its arguments are
    # Arithmetic on the arguments. Functions without it need more, and Scope has a case for each.
    compute: Callable[..., FloatArray] | None = None


def _round(number: FloatArray, places: FloatArray | float = 0) -> FloatArray:
    """Halves go away from zero, as in a spreadsheet."""
    scale = 10.0 ** np.trunc(places)
    return np.asarray(np.sign(number) * np.floor(np.round(abs(number) * scale, 9) + 0.5) / scale)


def _date(year: FloatArray, month: FloatArray, day: FloatArray | None = None) -> FloatArray:
    return days_from_parts(year, month, np.ones_like(year) if day is None else day)


FUNCTIONS = {
    "+": Function("a + b", 2, 2, "number", np.add),
    "-": Function("a - b", 2, 2, "number", np.subtract),
    "*": Function("a * b", 2, 2, "number", np.multiply),
    "/": Function("a / b", 2, 2, "number", np.divide),
    "^": Function("a ^ b", 2, 2, "number", np.power),
    "negate": Function("-a", 1, 1, "number", np.negative),
    **{sign: Function(f"a {sign} b", 2, 2, "boolean") for sign in (*COMPARISONS, "and", "or")},
    "not": Function("not a", 1, 1, "boolean"),
    "in": Function("a in (b, c)", 2, _MANY, "boolean"),
    "ln": Function("ln(number)", 1, 1, "number", np.log),
    "sqrt": Function("sqrt(number)", 1, 1, "number", np.sqrt),
    "exp": Function("exp(number)", 1, 1, "number", np.exp),
    "abs": Function("abs(number)", 1, 1, "number", np.abs),
    "min": Function("min(a, b, ...)", 2, _MANY, "number", lambda *n: reduce(np.minimum, n)),
    "max": Function("max(a, b, ...)", 2, _MANY, "number", lambda *n: reduce(np.maximum, n)),
    "round": Function("round(number, places)", 1, 2, "number", _round),
    "if": Function("if(condition, then, otherwise)", 3, 3, None),
    "coalesce": Function("coalesce(column, fill)", 2, 20, None),
    "isblank": Function("isblank(column)", 1, 1, "boolean"),
    "isnumber": Function("isnumber(column)", 1, 1, "boolean"),
    "date": Function("date(year, month, day)", 2, 3, "date", _date),
    "year": Function("year(date)", 1, 1, "number"),
    "month": Function("month(date)", 1, 1, "number"),
    "age": Function("age(year_built)", 1, 1, "number"),
    "months_ago": Function("months_ago()", 0, 0, "number"),
}
WHOLE_TERMS = {"category": 'category(column, base="level")', "rate": "rate(column, by=category)"}


def check_calls(node: Node) -> None:
    for call in walk(node):
        if not isinstance(call, Call):
            continue
        name = call.function
        if name in WHOLE_TERMS:
            raise AppraisalError(f"{WHOLE_TERMS[name]} must be a whole term, not part of one.")
        if name not in FUNCTIONS:
            hint = wording.did_you_mean({"log": "ln"}.get(name, name), [*FUNCTIONS, *WHOLE_TERMS])
            raise AppraisalError(f'There is no function "{name}".{hint}')
        if name in ("and", "or") and any(isinstance(p, Number | Text) for p in call.arguments):
            raise AppraisalError(
                f'In "{show(call)}", each side of "{name}" must be a whole condition. '
                "For several values, write: column in (5, 6)"
            )
        function = FUNCTIONS[name]
        if call.options or not function.fewest <= len(call.arguments) <= function.most:
            raise AppraisalError(f'"{show(call)}" should read like {function.usage}.')


def parse_expression(text: str) -> Node:
    check_calls(node := parse(text))
    return node
