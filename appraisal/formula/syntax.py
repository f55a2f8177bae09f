"""Parse an expression into a tree, and print it back. A user's text is never run as Python."""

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
?start: disjunction
?disjunction: conjunction | disjunction OR conjunction -> infix
?conjunction: negation | conjunction AND negation -> infix
?negation: comparison | NOT negation -> prefix
?comparison: sum
    | sum COMPARE sum -> infix
    | sum _IN "(" sum ("," sum)* ")" -> member
    | sum NOT _IN "(" sum ("," sum)* ")" -> nonmember
?sum: product | sum (PLUS | MINUS) product -> infix
?product: signed | product TIMES signed -> infix
?signed: power | MINUS signed -> prefix | "+" signed
?power: atom | atom POWER signed -> infix
?atom: NUMBER -> number
    | TEXT -> string
    | WORD -> word
    | BRACKETED -> bracketed
    | WORD "(" (argument ("," argument)*)? ")" -> call
    | "(" disjunction ")"
?argument: disjunction | OPTION disjunction -> option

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
_TIERS = ["or", "and", "not", "in = <> < <= > >=", "+ -", "* /", "negate", "^"]  # loosest first
_PRECEDENCE = {operator: rank for rank, tier in enumerate(_TIERS, 1) for operator in tier.split()}
_ATOM_PRECEDENCE = len(_TIERS) + 1
_SYNONYMS = {"==": "=", "!=": "<>"}
_RESERVED = {"and", "or", "not", "in", "base", "by", "merge"}


@dataclass(frozen=True)
class Number:
    """A numeric literal, with its digits as they were typed."""

    value: float
    digits: str = field(compare=False)


@dataclass(frozen=True)
class String:
    """A literal in quotes."""

    value: str


@dataclass(frozen=True)
class Name:
    """A reference to a column."""

    name: str


@dataclass(frozen=True)
class Call:
    """A function or operator with its arguments. One that is too deep or costly is refused."""

    function: str
    arguments: tuple["Node", ...]
    options: tuple[tuple[str, "Node"], ...] = ()  # keyword arguments, such as base=
    depth: int = field(init=False, compare=False)
    steps: int = field(init=False, compare=False)  # how many nodes an evaluation visits

    def __post_init__(self) -> None:
        children = self.children()
        depth = 1 + max((child.depth for child in children if isinstance(child, Call)), default=0)
        if depth > MAX_DEPTH:
            raise AppraisalError(f"The expression nests more than {MAX_DEPTH} steps deep.")
        child_steps = [child.steps if isinstance(child, Call) else 1 for child in children]
        steps = 1 + sum(child_steps)
        if self.function == "in":  # the left side is evaluated again for each later member
            steps += child_steps[0] * (len(children) - 2)
        if steps > MAX_STEPS:
            raise AppraisalError(f"The expression takes more than {MAX_STEPS:,} steps to evaluate.")
        object.__setattr__(self, "depth", depth)
        object.__setattr__(self, "steps", steps)

    def children(self) -> tuple["Node", ...]:
        return (*self.arguments, *(value for _, value in self.options))


Node: TypeAlias = Number | String | Name | Call


@lark.v_args(inline=True)
class _TreeBuilder(lark.Transformer[lark.Token, Node]):
    """Builds the nodes. Lark calls the method that follows "->" in the grammar."""

    def number(self, digits: str) -> Node:
        if not math.isfinite(float(digits)):
            raise AppraisalError(f"{digits[:20]} is too large a number.")
        return Number(float(digits), str(digits))

    def string(self, quoted: str) -> Node:
        quote = quoted[0]
        return String(quoted[1:-1].replace(quote + quote, quote))

    def word(self, name: str) -> Node:
        return Name(str(name))

    def bracketed(self, name: str) -> Node:
        return Name(name[1:-1].replace("]]", "]").strip())

    def infix(self, first: Node, operator: str, second: Node) -> Node:
        return Call(_SYNONYMS.get(str(operator), operator.lower()), (first, second))

    def prefix(self, operator: str, operand: Node) -> Node:
        return Call("negate" if operator == "-" else "not", (operand,))

    def member(self, *operands: Node) -> Node:
        return Call("in", operands)

    def nonmember(self, operand: Node, _not: str, *members: Node) -> Node:
        return Call("not", (self.member(operand, *members),))

    def option(self, name: str, value: Node) -> tuple[str, Node]:
        return name.rstrip("=").strip().lower(), value

    def call(self, name: str, *items: Node | tuple[str, Node]) -> Node:
        if name.lower() in _PRECEDENCE:
            raise AppraisalError(f'"{name}" is not a function. Write it as in: a > 0 and b > 0')
        arguments = tuple(item for item in items if not isinstance(item, tuple))
        options = tuple(item for item in items if isinstance(item, tuple))
        return Call(name.lower(), arguments, options)


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", transformer=_TreeBuilder())


@lru_cache(maxsize=1024)
def parse_syntax(text: str) -> Node:
    """Parse text into a tree. Unlike `parse_expression`, this does not check its function calls."""
    if len(text) > MAX_LENGTH:
        raise AppraisalError(f"The expression is longer than {MAX_LENGTH:,} characters.")
    if not text.strip():
        raise AppraisalError("The expression is empty.")
    if quote_column(text) == text:  # a bare name needs no parser, which is slow to build
        return Name(text)
    try:
        return _parser().parse(text)  # type: ignore[return-value]
    except lark.UnexpectedInput as error:
        raise AppraisalError(_describe_syntax_error(text, error)) from error


def _describe_syntax_error(text: str, error: lark.UnexpectedInput) -> str:
    token = getattr(error, "token", None)
    quoted = f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'
    if token is not None and token.type == "$END":
        if text.count("(") > text.count(")"):
            return f"{quoted} ends too soon: a ( is not closed."
        return f"{quoted} ends too soon: something must follow the last operator."
    position = error.pos_in_stream or 0
    unexpected = text[position] if token is None else str(token)
    if unexpected in ("[", "'", '"'):
        return f"In {quoted}, the {unexpected} at character {position + 1} is not closed."
    hint = ""
    if re.match(r"\w", unexpected) and re.search(r"\w\s*$", text[:position]):
        hint = " A column name with spaces goes in square brackets, like [Lot Area]."
    elif unexpected in ("\N{LEFT SINGLE QUOTATION MARK}", "\N{LEFT DOUBLE QUOTATION MARK}"):
        hint = " Use straight quotes."
    elif unexpected in ("$", ",", "%"):
        hint = " Write numbers with digits and a decimal point only."
    return f'In {quoted}, "{unexpected[:30]}" at character {position + 1} is not expected.{hint}'


def quote_column(column: str) -> str:
    """Return a column's name as an expression, in square brackets if it needs them."""
    is_word = re.fullmatch(r"[^\W\d]\w*", column) and column.lower() not in _RESERVED
    return column if is_word else f"[{column.replace(']', ']]')}]"


def quote_level(level: str) -> str:
    """Return a level as a literal: bare if it is a plain number, and otherwise in quotes."""
    is_number = re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?", level)
    return level if is_number else unparse(String(level))


def unparse(node: Node, brackets: bool = True) -> str:
    """Return the tree as text in a standard spelling, with only the parentheses that it needs."""

    def operand(child: Node, min_precedence: int = 0) -> str:
        text = unparse(child, brackets)
        function = child.function if isinstance(child, Call) else ""
        return f"({text})" if _PRECEDENCE.get(function, _ATOM_PRECEDENCE) < min_precedence else text

    def membership(keyword: str, operands: tuple[Node, ...]) -> str:
        subject, *members = [operand(child, _PRECEDENCE["in"] + 1) for child in operands]
        return f"{subject} {keyword} ({', '.join(members)})"

    match node:
        case Number():
            return node.digits
        case String():
            return "'" + node.value.replace("'", "''") + "'"
        case Name():
            return quote_column(node.name) if brackets else node.name
        case Call("not", (Call("in", operands),)):
            return membership("not in", operands)
        case Call("in", operands):
            return membership("in", operands)
        case Call("not" | "negate" as operator, (child,)):
            return ("not " if operator == "not" else "-") + operand(child, _PRECEDENCE[operator])
        case Call("^", (base, power)):
            return f"{operand(base, _ATOM_PRECEDENCE)} ^ {operand(power, _PRECEDENCE['negate'])}"
        case Call(operator, (first, second)) if operator in _PRECEDENCE:
            rank = _PRECEDENCE[operator]
            first_rank = rank + 1 if operator in COMPARISONS else rank  # comparisons do not chain
            return f"{operand(first, first_rank)} {operator} {operand(second, rank + 1)}"
    options = [f"{name}={operand(value)}" for name, value in node.options]
    return f"{node.function}({', '.join([*map(operand, node.arguments), *options])})"


def node_label(node: Node) -> str:
    """Return the tree as text for display. It has no square brackets, so it may not parse."""
    return unparse(node, brackets=False)


def walk(node: Node) -> Iterator[Node]:
    """Yield the node and all its descendants, parents first."""
    yield node
    if isinstance(node, Call):
        for child in node.children():
            yield from walk(child)


def columns_in(node: Node) -> list[str]:
    """Return the columns that an expression names, each once, in order of appearance."""
    return list(dict.fromkeys(leaf.name for leaf in walk(node) if isinstance(leaf, Name)))
