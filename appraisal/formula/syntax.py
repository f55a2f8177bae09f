"""Expressions as text and as trees. Nothing here or in evaluation runs the user's text as code."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TypeAlias

import lark

from appraisal.errors import AppraisalError

MAX_LENGTH = 10_000
MAX_DEPTH = 100
MAX_STEPS = 20_000

_GRAMMAR = r"""
?start: either
?either: both | either OR both -> infix
?both: negation | both AND negation -> infix
?negation: comparison | NOT negation -> prefix
?comparison: sum
    | sum COMPARE sum -> infix
    | sum _IN "(" sum ("," sum)* ")" -> member
    | sum NOT _IN "(" sum ("," sum)* ")" -> outsider
?sum: product | sum (PLUS | MINUS) product -> infix
?product: signed | product TIMES signed -> infix
?signed: power | MINUS signed -> prefix | "+" signed
?power: atom | atom POWER signed -> infix
?atom: NUMBER -> number
    | TEXT -> text
    | WORD -> word
    | BRACKETED -> bracketed
    | WORD "(" (argument ("," argument)*)? ")" -> call
    | "(" either ")"
?argument: either | OPTION either -> option

OR.2: /or\b/i
AND.2: /and\b/i
NOT.2: /not\b/i
_IN.2: /in\b/i
OPTION.3: /(base|by|merge)\s*=(?!=)/i
COMPARE: "<>" | "!=" | "<=" | ">=" | "==" | "=" | "<" | ">"
PLUS: "+"
MINUS: "-"
TIMES: "*" | "/"
POWER: "^"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
TEXT: /"([^"\x00]|"")*"/ | /'([^'\x00]|'')*'/
WORD: /[^\W\d]\w*/
BRACKETED: /\[([^\]\x00]|\]\])+\]/
%ignore /\s+/
"""
COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
_BINDING = {"or": 1, "and": 2, "not": 3, "in": 4, **dict.fromkeys(COMPARISONS, 4)} | {
    "+": 5,
    "-": 5,
    "*": 6,
    "/": 6,
    "negate": 7,
    "^": 8,
}
_RESERVED = {"and", "or", "not", "in", "base", "by", "merge"}


@dataclass(frozen=True)
class Number:
    value: float
    digits: str = field(compare=False)


@dataclass(frozen=True)
class Text:
    value: str


@dataclass(frozen=True)
class Name:
    """A column."""

    name: str


@dataclass(frozen=True)
class Call:
    """A function or an operator."""

    function: str
    arguments: tuple["Node", ...]
    options: tuple[tuple[str, "Node"], ...] = ()
    depth: int = field(init=False, compare=False)
    steps: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        depth = 1 + max((p.depth for p in self.parts() if isinstance(p, Call)), default=0)
        if depth > MAX_DEPTH:
            raise AppraisalError(f"The expression nests more than {MAX_DEPTH} steps deep.")
        each = [part.steps if isinstance(part, Call) else 1 for part in self.parts()]
        # What is tested against a list is worked out once for each of its members.
        steps = 1 + sum(each) + (each[0] * (len(each) - 2) if self.function == "in" else 0)
        if steps > MAX_STEPS:
            raise AppraisalError(f"The expression takes more than {MAX_STEPS:,} steps to work out.")
        object.__setattr__(self, "depth", depth)
        object.__setattr__(self, "steps", steps)

    def parts(self) -> tuple["Node", ...]:
        return (*self.arguments, *(value for _, value in self.options))


Node: TypeAlias = Number | Text | Name | Call


@lark.v_args(inline=True)
class _Builder(lark.Transformer[lark.Token, Node]):
    def number(self, digits: str) -> Node:
        if not math.isfinite(float(digits)):
            raise AppraisalError(f"{digits[:20]} is too large a number.")
        return Number(float(digits), str(digits))

    def text(self, quoted: str) -> Node:
        return Text(quoted[1:-1].replace(quoted[0] * 2, quoted[0]))

    def word(self, name: str) -> Node:
        return Name(str(name))

    def bracketed(self, name: str) -> Node:
        return Name(name[1:-1].replace("]]", "]").strip())

    def infix(self, left: Node, operator: str, right: Node) -> Node:
        return Call({"==": "=", "!=": "<>"}.get(str(operator), operator.lower()), (left, right))

    def prefix(self, operator: str, operand: Node) -> Node:
        return Call("negate" if operator == "-" else "not", (operand,))

    def member(self, *operands: Node) -> Node:
        return Call("in", operands)

    def outsider(self, operand: Node, _not: str, *members: Node) -> Node:
        return Call("not", (self.member(operand, *members),))

    def option(self, name: str, value: Node) -> tuple[str, Node]:
        return name.rstrip("=").strip().lower(), value

    def call(self, name: str, *given: Node | tuple[str, Node]) -> Node:
        if name.lower() in _BINDING:
            raise AppraisalError(f'"{name}" is not a function. Write it as in: a > 0 and b > 0')
        arguments = tuple(part for part in given if not isinstance(part, tuple))
        return Call(name.lower(), arguments, tuple(p for p in given if isinstance(p, tuple)))


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", transformer=_Builder())


@lru_cache(maxsize=1024)
def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise AppraisalError(f"The expression is longer than {MAX_LENGTH:,} characters.")
    if not text.strip():
        raise AppraisalError("The expression is empty.")
    try:
        return _parser().parse(text)  # type: ignore[return-value]
    except lark.UnexpectedInput as error:
        raise AppraisalError(_explain(text, error)) from error


def _explain(text: str, error: lark.UnexpectedInput) -> str:
    token = getattr(error, "token", None)
    quoted = f'"{text if len(text) <= 80 else text[:77] + "..."}"'
    if token is not None and token.type == "$END":
        unclosed = text.count("(") > text.count(")")
        return f"{quoted} ends too soon: " + (
            "a ( is not closed." if unclosed else "something must follow the last sign."
        )
    at = error.pos_in_stream or 0
    found = str(token) if token is not None else text[at]
    if found in ("[", "'", '"'):
        return f"In {quoted}, the {found} at character {at + 1} is not closed."
    hint = ""
    if re.match(r"\w", found) and re.search(r"\w\s*$", text[:at]):
        hint = " A column name with spaces goes in square brackets, like [Lot Area]."
    elif found in ("\N{LEFT SINGLE QUOTATION MARK}", "\N{LEFT DOUBLE QUOTATION MARK}"):
        hint = " Use straight quotes."
    elif found in ("$", ",", "%"):
        hint = " Write numbers with digits and a decimal point only."
    return f'In {quoted}, "{found[:30]}" at character {at + 1} is not expected.{hint}'


def reference(column: str) -> str:
    """How an expression names a column."""
    plain = re.fullmatch(r"[^\W\d]\w*", column) and column.lower() not in _RESERVED
    return column if plain else f"[{column.replace(']', ']]')}]"


def literal(value: str) -> str:
    """How an expression spells a level."""
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?", value):
        return value
    return "'" + value.replace("'", "''") + "'"


def show(node: Node, brackets: bool = True) -> str:
    """The tree as text in one standard spelling; without brackets, for reading only."""

    def inner(part: Node, binding: float = 0) -> str:
        loose = isinstance(part, Call) and _BINDING.get(part.function, 9) < binding
        return f"({show(part, brackets)})" if loose else show(part, brackets)

    match node:
        case Number():
            return node.digits
        case Text():
            return "'" + node.value.replace("'", "''") + "'"
        case Name():
            return reference(node.name) if brackets else node.name
        case Call("not", (Call("in", (operand, *members)),)):
            return f"{inner(operand, 5)} not in ({', '.join(inner(m, 5) for m in members)})"
        case Call("in", (operand, *members)):
            return f"{inner(operand, 5)} in ({', '.join(inner(m, 5) for m in members)})"
        case Call("not" | "negate" as sign, (operand,)):
            return ("not " if sign == "not" else "-") + inner(operand, _BINDING[sign])
        case Call("^", (left, right)):
            return f"{inner(left, 9)} ^ {inner(right, 7)}"
        case Call(sign, (left, right)) if sign in _BINDING:
            binding = _BINDING[sign]
            return (
                f"{inner(left, binding + (sign in COMPARISONS))} {sign} {inner(right, binding + 1)}"
            )
    options = [f"{name}={inner(value)}" for name, value in node.options]
    return f"{node.function}({', '.join([*map(inner, node.arguments), *options])})"


def label(node: Node) -> str:
    return show(node, brackets=False)


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for part in node.parts():
            yield from walk(part)


def columns_in(node: Node) -> list[str]:
    return list(dict.fromkeys(part.name for part in walk(node) if isinstance(part, Name)))
