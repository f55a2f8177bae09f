"""A term as the builder shows it: a column and a way to use it. It converts to and from text."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from appraisal.errors import AppraisalError
from appraisal.formula.functions import constant_of
from appraisal.formula.syntax import (
    Call,
    Name,
    Node,
    Text,
    label,
    literal,
    parse,
    reference,
    show,
)
from appraisal.tables.names import name_key, suggests
from appraisal.tables.profile import ColumnProfile
from appraisal.tables.table import Table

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
class Recipe:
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
        if self.use == "expression":
            return self.expression
        if not self.column:
            raise AppraisalError("Choose a column.")
        column = reference(self.column)
        if self.fill and self.use != "lag":
            coded = self.use in ("category", "lookup")
            fill = literal(self.fill) if coded else number_text(self.fill, "The fill")
            column = f"coalesce({column}, {fill})"
        merge = f", merge={number_text(self.merge, 'The fewest sales')}" if self.merge else ""
        match self.use:
            case "category":
                base = f", base={literal(self.base)}" if self.base else ""
                return f"category({column}{base}{merge})"
            case "power":
                return f"{column} ^ {number_text(self.power, 'The power')}"
            case "rate" | "times" if not self.by:
                raise AppraisalError("Choose the other column.")
            case "rate":
                return f"rate({column}, by={reference(self.by)}{merge})"
            case "times":
                return f"{column} * {reference(self.by)}"
            case "bands" if not self.breaks:
                raise AppraisalError("Give the breaks between the bands, such as: 1000, 2000")
            case "bands" | "curve":
                breaks = [
                    number_text(n, "Each break") for n in re.split(r"[,;]\s+|\s+", self.breaks) if n
                ]
                return f"{self.use}({', '.join([column, *breaks])})"
            case "lookup":
                pairs = [
                    f"{literal(code)}, {value}" for code, value in level_numbers(self.scale).items()
                ]
                return f"lookup({column}, {', '.join(pairs)})"
            case "lag":
                return f"lag({column}, {number_text(self.back, 'The lag')})"
            case "age" | "ln" | "best":
                return f"{'power' if self.use == 'best' else self.use}({column})"
        return f"{column} > 0" if self.use == "present" else column


def number_text(text: str, what: str) -> str:
    bare = re.sub(r"^(-?)\$|,(?=\d{3}(\D|$))", r"\1", text)
    with suppress(AppraisalError):
        if constant_of(node := parse(bare)) and not isinstance(node, Text):
            return label(node)
    raise AppraisalError(f'{what} must be a number. "{text}" is not.')


def level_numbers(text: str) -> dict[str, str]:
    """From `A = 1.2; B = 1`."""
    pairs = [part.rpartition("=") for part in re.split(r";|,\s", text) if part.strip()]
    if not pairs or not all(level.strip() for level, _, _ in pairs):
        raise AppraisalError("Give a number for each level, such as: A = 1.2; B = 1")
    return {
        level.strip(): number_text(n.strip(), f"{level.strip()}'s value") for level, _, n in pairs
    }


def first_recipe(column: ColumnProfile) -> Recipe:
    """How a column is most likely meant."""
    if column.type == "date":
        return Recipe(expression="months_ago()")
    if column.type == "text" or suggests(column.name, "code"):
        return Recipe("category", column.name)
    return Recipe("age" if suggests(column.name, "year built") else "value", column.name)


def recipe_of(text: str, table: Table) -> Recipe:
    """A term that the pickers can say exactly; otherwise, the typed expression."""
    try:
        node = parse(text)
        recipe = _read(node, lambda name: table.find(name) or "")
        if name_key(show(parse(recipe.text()))) == name_key(show(node)):
            return recipe
    except AppraisalError:
        pass
    return Recipe(expression=text)


def _read(node: Node, own: Callable[[str], str]) -> Recipe:
    if isinstance(node, Name):
        return Recipe("value", own(node.name))
    if not isinstance(node, Call) or not node.arguments:
        return Recipe()
    inner, rest = _read(node.arguments[0], own), node.arguments[1:]
    given = [own(n.name) if isinstance(n, Name) else constant_of(n) for n in rest]
    options = {
        key: own(n.name) if isinstance(n, Name) else constant_of(n) for key, n in node.options
    }
    pairs = "; ".join(map(" = ".join, zip(given[::2], given[1::2], strict=False)))
    first = given[0] if given else ""
    settings = {
        "coalesce": {"fill": first},
        "category": {"use": "category", **options},
        "rate": {"use": "rate", **options},
        "^": {"use": "power", "power": first},
        "*": {"use": "times", "by": first},
        ">": {"use": "present"},
        "power": {"use": "best"},
        "lookup": {"use": "lookup", "scale": pairs},
        "lag": {"use": "lag", "back": first},
        **{
            use: {"use": use, "breaks": ", ".join(given)} for use in ("bands", "curve", "age", "ln")
        },
    }
    return replace(inner, **settings[node.function]) if node.function in settings else Recipe()
