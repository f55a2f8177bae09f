"""The functions and operators of the language: what each takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.cuts import CUTS, span_of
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
    "min": Function("min(a, b, ...)", 2, 100, "number", lambda *n: reduce(np.minimum, n)),
    "max": Function("max(a, b, ...)", 2, 100, "number", lambda *n: reduce(np.maximum, n)),
    "round": Function("round(number, places)", 1, 2, "number", _round),
    "if": Function("if(condition, then, otherwise)", 3, 3, None),
    "coalesce": Function("coalesce(column, fill)", 2, 20, None),
    "isblank": Function("isblank(column)", 1, 1, "boolean"),
    "isnumber": Function("isnumber(column)", 1, 1, "boolean"),
    "left": Function("left(column, 3)", 2, 2, "text"),
    "right": Function("right(column, 3)", 2, 2, "text"),
    "mid": Function("mid(column, 4, 2)", 3, 3, "text"),
    "date": Function("date(year, month, day)", 2, 3, "date", _date),
    "year": Function("year(date)", 1, 1, "number"),
    "month": Function("month(date)", 1, 1, "number"),
    "age": Function("age(year_built)", 1, 1, "number"),
    "bands": Function("bands(number, 1000, 2000, ...)", 2, 100, "text"),
    "lookup": Function("lookup(code, 'A', 1.2, 'B', 1, ...)", 3, _MANY, "number"),
    "lag": Function("lag(column, 1)", 2, 2, "number"),
    "months_ago": Function("months_ago()", 0, 0, "number"),
}
WHOLE_TERMS = {
    "category": 'category(column, base="level", merge=5)',
    "rate": "rate(column, by=category)",
    "curve": "curve(column, 1000, 2000, ...)",
    "power": "power(column)",
}


def constant_of(node: Node) -> str:
    """A number or text as it was written; empty for anything else."""
    match node:
        case Text(text) | Number(_, text):
            return text
        case Call("negate", (Number(_, digits),)):
            return f"-{digits}"
    return ""


def rising_numbers(call: Call, nodes: Sequence[Node]) -> tuple[float, ...]:
    numbers = [float(constant_of(n)) for n in nodes if constant_of(n) and not isinstance(n, Text)]
    if len(numbers) < len(nodes) or sorted(set(numbers)) != numbers:
        raise AppraisalError(f'In "{show(call)}", the breaks must be numbers, each above the last.')
    return tuple(numbers)


def check_calls(node: Node) -> None:
    for call in walk(node):
        if not isinstance(call, Call):
            continue
        name = call.function
        if name in WHOLE_TERMS:
            raise AppraisalError(f"{WHOLE_TERMS[name]} must be a whole term, not part of one.")
        if name not in FUNCTIONS:
            hint = formatting.did_you_mean(
                {"log": "ln"}.get(name, name), [*FUNCTIONS, *WHOLE_TERMS]
            )
            raise AppraisalError(f'There is no function "{name}".{hint}')
        if name in ("and", "or") and any(isinstance(p, Number | Text) for p in call.arguments):
            raise AppraisalError(
                f'In "{show(call)}", each side of "{name}" must be a whole condition. '
                "For several values, write: column in (5, 6)"
            )
        function = FUNCTIONS[name]
        if name == "bands":
            rising_numbers(call, call.arguments[1:])
        paired = name != "lookup" or (
            len(call.arguments) % 2 and all(map(constant_of, call.arguments[1::2]))
        )
        if (
            call.options
            or not paired
            or (name in CUTS and not span_of(call))
            or not function.fewest <= len(call.arguments) <= function.most
        ):
            raise AppraisalError(f'"{show(call)}" should read like {function.usage}.')


def parse_expression(text: str) -> Node:
    check_calls(node := parse(text))
    return node
