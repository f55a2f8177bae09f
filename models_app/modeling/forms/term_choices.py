"""A term as the builder shows it: a column and a way to use it. It converts to and from text."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from appraisal.dictionary import DataDictionary, Meaning
from appraisal.errors import AppraisalError
from appraisal.formula import (
    Call,
    Name,
    Node,
    String,
    literal_text,
    node_label,
    parse_syntax,
    quote_column,
    quote_level,
    unparse,
)
from appraisal.tables import ColumnProfile, Table, name_key

USES = {
    "value": "As it is",
    "category": "Binaries",
    "power": "To a power",
    "best": "To the best power",
    "rate": "Rate by category",
    "age": "Age, from the year",
    "present": "Has any (above 0)",
    "ln": "Logarithm",
    "curve": "Piecewise curve",
    "bands": "Bands",
    "lookup": "Lookup scale",
    "times": "Times another column",
    "lag": "Earlier period (lag)",
    "expression": "Typed expression",
}


@dataclass(frozen=True)
class TermChoices:
    """What is picked or typed in one row of the builder. `use` is a key of USES."""

    use: str = "expression"
    column: str = ""
    base: str = ""
    merge: str = ""
    power: str = "0.75"
    by: str = ""
    breaks: str = ""
    scale: str = ""
    back: str = "1"
    fill: str = ""
    expression: str = ""

    def text(self) -> str:
        """Return the term in the expression language."""
        if self.use == "expression":
            return self.expression
        if not self.column:
            raise AppraisalError("Choose a column.")
        column = quote_column(self.column)
        if self.fill and self.use != "lag":
            coded = self.use in ("category", "lookup")
            fill = quote_level(self.fill) if coded else number_text(self.fill, "The fill")
            column = f"coalesce({column}, {fill})"
        merge = f", merge={number_text(self.merge, 'The fewest sales')}" if self.merge else ""
        match self.use:
            case "category":
                base = f", base={quote_level(self.base)}" if self.base else ""
                return f"category({column}{base}{merge})"
            case "power":
                return f"{column} ^ {number_text(self.power, 'The power')}"
            case "rate" | "times" if not self.by:
                raise AppraisalError("Choose the other column.")
            case "rate":
                return f"rate({column}, by={quote_column(self.by)}{merge})"
            case "times":
                return f"{column} * {quote_column(self.by)}"
            case "bands" if not self.breaks:
                raise AppraisalError("Give the breaks between the bands, such as: 1000, 2000")
            case "bands" | "curve":
                typed = re.split(r"[,;]\s+|\s+", self.breaks)
                breaks = [number_text(text, "Each break") for text in typed if text]
                return f"{self.use}({', '.join([column, *breaks])})"
            case "lookup":
                scale = parse_level_numbers(self.scale)
                pairs = [f"{quote_level(code)}, {value}" for code, value in scale.items()]
                return f"lookup({column}, {', '.join(pairs)})"
            case "lag":
                return f"lag({column}, {number_text(self.back, 'The lag')})"
            case "age" | "ln":
                return f"{self.use}({column})"
            case "best":
                return f"power({column})"
            case "present":
                return f"{column} > 0"
        return column


def number_text(text: str, what: str) -> str:
    """Return a typed number without its dollar sign and commas. `what` names it in an error."""
    bare = re.sub(r"^(-?)\$|,(?=\d{3}(\D|$))", r"\1", text)
    with suppress(AppraisalError):
        node = parse_syntax(bare)
        if literal_text(node) and not isinstance(node, String):
            return node_label(node)
    raise AppraisalError(f'{what} must be a number. "{text}" is not.')


def parse_level_numbers(text: str) -> dict[str, str]:
    """Return each level's number from text such as `A = 1.2; B = 1`."""
    pairs = [part.rpartition("=") for part in re.split(r";|,\s", text) if part.strip()]
    if not pairs or not all(level.strip() for level, _, _ in pairs):
        raise AppraisalError("Give a number for each level, such as: A = 1.2; B = 1")
    numbers = {level.strip(): number.strip() for level, _, number in pairs}
    return {level: number_text(number, f"{level}'s value") for level, number in numbers.items()}


def suggest_choices(column: ColumnProfile, dictionary: DataDictionary) -> TermChoices:
    """Return the most likely way to use a column."""
    if column.type == "date":
        return TermChoices(expression="months_ago()")
    definition = dictionary[column.name]
    if definition.is_code or (definition.is_code is None and column.type == "text"):
        return TermChoices("category", column.name)
    return TermChoices("age" if definition.meaning is Meaning.YEAR_BUILT else "value", column.name)


def choices_for(text: str, table: Table) -> TermChoices:
    """Return the choices that give exactly this term, or else keep it as a typed expression."""
    with suppress(AppraisalError):
        node = parse_syntax(text)
        choices = _choices_from_node(node, table)
        if name_key(unparse(parse_syntax(choices.text()))) == name_key(unparse(node)):
            return choices
    return TermChoices(expression=text)


def _choices_from_node(node: Node, table: Table) -> TermChoices:
    """Return the nearest choices to a parsed term. The caller checks that they are exact."""

    def typed(argument: Node) -> str:
        if isinstance(argument, Name):
            return table.find(argument.name) or ""
        return literal_text(argument)

    if isinstance(node, Name):
        return TermChoices("value", typed(node))
    if not isinstance(node, Call) or not node.arguments:
        return TermChoices()
    arguments = [typed(argument) for argument in node.arguments[1:]]
    options = {key: typed(argument) for key, argument in node.options}
    first = arguments[0] if arguments else ""
    breaks = ", ".join(arguments)
    scale = "; ".join(map(" = ".join, zip(arguments[::2], arguments[1::2], strict=False)))
    by_function = {
        "coalesce": {"fill": first},
        "category": {"use": "category", **options},
        "rate": {"use": "rate", **options},
        "^": {"use": "power", "power": first},
        "*": {"use": "times", "by": first},
        ">": {"use": "present"},
        "power": {"use": "best"},
        "lookup": {"use": "lookup", "scale": scale},
        "lag": {"use": "lag", "back": first},
        **{use: {"use": use, "breaks": breaks} for use in ("bands", "curve", "age", "ln")},
    }
    if node.function not in by_function:
        return TermChoices()
    return replace(_choices_from_node(node.arguments[0], table), **by_function[node.function])
