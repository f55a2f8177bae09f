"""The expression language's functions and operators, and the checks on a call to one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import Call, Name, Node, Number, String, parse_syntax, unparse, walk
from appraisal.tables.dates import days_from_parts
from appraisal.tables.options import ColumnKind

SUBSTRING_FUNCTIONS = ("left", "right", "mid")
_MAX_POSITION = 1_000  # in a substring function
_MAX_ITEMS = 10_000
_BOOLEAN_OPERATORS = ("=", "<>", "<", "<=", ">", ">=", "and", "or")


@dataclass(frozen=True)
class Builtin:
    """The signature of a function or operator."""

    usage: str
    min_arguments: int
    max_arguments: int
    result_kind: ColumnKind | None  # None if it is that of the arguments
    compute: Callable[..., FloatArray] | None = None  # None if Evaluator has a case for it


def _round(number: FloatArray, places: FloatArray | float = 0) -> FloatArray:
    """Round halves away from zero, as a spreadsheet does."""
    scale = 10.0 ** np.trunc(places)
    return np.asarray(np.sign(number) * np.floor(np.round(abs(number) * scale, 9) + 0.5) / scale)


def _date(year: FloatArray, month: FloatArray, day: FloatArray | None = None) -> FloatArray:
    return days_from_parts(year, month, np.ones_like(year) if day is None else day)


BUILTINS = {
    "+": Builtin("a + b", 2, 2, "number", np.add),
    "-": Builtin("a - b", 2, 2, "number", np.subtract),
    "*": Builtin("a * b", 2, 2, "number", np.multiply),
    "/": Builtin("a / b", 2, 2, "number", np.divide),
    "^": Builtin("a ^ b", 2, 2, "number", np.power),
    "negate": Builtin("-a", 1, 1, "number", np.negative),
    **{sign: Builtin(f"a {sign} b", 2, 2, "boolean") for sign in _BOOLEAN_OPERATORS},
    "not": Builtin("not a", 1, 1, "boolean"),
    "in": Builtin("a in (b, c)", 2, _MAX_ITEMS, "boolean"),
    "ln": Builtin("ln(number)", 1, 1, "number", np.log),
    "sqrt": Builtin("sqrt(number)", 1, 1, "number", np.sqrt),
    "exp": Builtin("exp(number)", 1, 1, "number", np.exp),
    "abs": Builtin("abs(number)", 1, 1, "number", np.abs),
    "min": Builtin("min(a, b, ...)", 2, 100, "number", lambda *n: reduce(np.minimum, n)),
    "max": Builtin("max(a, b, ...)", 2, 100, "number", lambda *n: reduce(np.maximum, n)),
    "round": Builtin("round(number, places)", 1, 2, "number", _round),
    "if": Builtin("if(condition, then, otherwise)", 3, 3, None),
    "coalesce": Builtin("coalesce(column, fill)", 2, 20, None),
    "isblank": Builtin("isblank(column)", 1, 1, "boolean"),
    "isnumber": Builtin("isnumber(column)", 1, 1, "boolean"),
    "left": Builtin("left(column, 3)", 2, 2, "text"),
    "right": Builtin("right(column, 3)", 2, 2, "text"),
    "mid": Builtin("mid(column, 4, 2)", 3, 3, "text"),
    "date": Builtin("date(year, month, day)", 2, 3, "date", _date),
    "year": Builtin("year(date)", 1, 1, "number"),
    "month": Builtin("month(date)", 1, 1, "number"),
    "age": Builtin("age(year_built)", 1, 1, "number"),
    "bands": Builtin("bands(number, 1000, 2000, ...)", 2, 100, "text"),
    "lookup": Builtin("lookup(code, 'A', 1.2, 'B', 1, ...)", 3, _MAX_ITEMS, "number"),
    "lag": Builtin("lag(column, 1)", 2, 2, "number"),
    "months_ago": Builtin("months_ago()", 0, 0, "number"),
}
# These make a whole term of a model, and cannot be part of an expression.
TERM_FUNCTIONS = {
    "category": 'category(column, base="level", merge=5)',
    "rate": "rate(column, by=category)",
    "curve": "curve(column, 1000, 2000, ...)",
    "power": "power(column)",
}


def literal_text(node: Node) -> str:
    """Return a number or string as it was typed, or "" if the node is not a literal."""
    match node:
        case String(text) | Number(_, text):
            return text
        case Call("negate", (Number(_, digits),)):
            return f"-{digits}"
    return ""


def read_breaks(call: Call, nodes: Sequence[Node]) -> tuple[float, ...]:
    """Return the breakpoints of bands() or curve(), which must be increasing numbers."""
    texts = [literal_text(node) for node in nodes if not isinstance(node, String)]
    breaks = [float(text) for text in texts if text]
    if len(breaks) < len(nodes) or sorted(set(breaks)) != breaks:
        raise AppraisalError(f'In "{unparse(call)}", the breaks must be increasing numbers.')
    return tuple(breaks)


def substring_slice(call: Call) -> slice | None:
    """Return the characters that left(), right() or mid() takes, or None if the call is invalid."""
    numbers = [argument.value for argument in call.arguments[1:] if isinstance(argument, Number)]
    counts = [int(n) for n in numbers if n % 1 == 0 and 1 <= n <= _MAX_POSITION]
    match call.function, call.arguments, counts:
        case "left", (Name(), _), (count,):
            return slice(0, count)
        case "right", (Name(), _), (count,):
            return slice(-count, None)
        case "mid", (Name(), _, _), (start, count):
            return slice(start - 1, start - 1 + count)
    return None


def usage_error(call: Call, usage: str) -> AppraisalError:
    return AppraisalError(f'"{unparse(call)}" should read like {usage}.')


def parse_expression(text: str) -> Node:
    """Parse text into a tree, and check its function calls."""
    node = parse_syntax(text)
    check_calls(node)
    return node


def check_calls(node: Node) -> None:
    """Raise AppraisalError if the tree calls an unknown function, or calls one wrongly."""
    for call in walk(node):
        if not isinstance(call, Call):
            continue
        name = call.function
        if name in TERM_FUNCTIONS:
            raise AppraisalError(f"{TERM_FUNCTIONS[name]} must be a whole term, not part of one.")
        if name not in BUILTINS:
            intended = "ln" if name == "log" else name
            hint = formatting.did_you_mean(intended, [*BUILTINS, *TERM_FUNCTIONS])
            raise AppraisalError(f'There is no function "{name}".{hint}')
        has_literal = any(isinstance(argument, Number | String) for argument in call.arguments)
        if name in ("and", "or") and has_literal:
            raise AppraisalError(
                f'In "{unparse(call)}", each side of "{name}" must be a whole condition. '
                "For several values, write: column in (5, 6)"
            )
        if name == "bands":
            read_breaks(call, call.arguments[1:])
        if not _matches_signature(call):
            raise usage_error(call, BUILTINS[name].usage)


def _matches_signature(call: Call) -> bool:
    builtin = BUILTINS[call.function]
    if call.options or not builtin.min_arguments <= len(call.arguments) <= builtin.max_arguments:
        return False
    if call.function == "lookup":  # a code, and then pairs of a literal key and its value
        return len(call.arguments) % 2 == 1 and all(map(literal_text, call.arguments[1::2]))
    return call.function not in SUBSTRING_FUNCTIONS or substring_slice(call) is not None
