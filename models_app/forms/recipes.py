"""A term as the builder shows it: a column and a way to use it. It converts to and from text."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from appraisal.errors import AppraisalError
from appraisal.formula.syntax import (
    Call,
    Name,
    Node,
    Number,
    Text,
    label,
    literal,
    parse,
    reference,
)
from appraisal.tables.names import suggests
from appraisal.tables.profile import ColumnProfile
from appraisal.tables.table import Table

USES = {
    "value": "As it is",
    "category": "Binaries",
    "power": "To a power",
    "rate": "Rate by category",
    "age": "Age, from the year",
    "present": "Has any (above 0)",
    "ln": "Logarithm",
    "expression": "Typed expression",
}


@dataclass(frozen=True)
class Recipe:
    use: str = "expression"
    column: str = ""
    base: str = ""
    power: str = "0.75"
    by: str = ""
    fill: str = ""
    expression: str = ""

    def text(self) -> str:
        if self.use == "expression":
            return self.expression
        if not self.column:
            raise AppraisalError("Choose a column.")
        column = reference(self.column)
        if self.fill:
            fill = literal(self.fill) if self.use == "category" else _number(self.fill, "The fill")
            column = f"coalesce({column}, {fill})"
        match self.use:
            case "category":
                return f"category({column}{f', base={literal(self.base)}' if self.base else ''})"
            case "power":
                return f"{column} ^ {_number(self.power, 'The power')}"
            case "rate" if not self.by:
                raise AppraisalError("Choose the category that the rate varies by.")
            case "rate":
                return f"rate({column}, by={reference(self.by)})"
            case "age" | "ln":
                return f"{self.use}({column})"
        return f"{column} > 0" if self.use == "present" else column


def _number(text: str, what: str) -> str:
    try:
        if _constant(node := parse(text)) and not isinstance(node, Text):
            return label(node)
    except AppraisalError:
        pass
    raise AppraisalError(f'{what} must be a number, such as 0.75. "{text}" is not.')


def _constant(node: Node) -> str:
    match node:
        case Text(text) | Number(_, text):
            return text
        case Call("negate", (Number(_, digits),)):
            return f"-{digits}"
    return ""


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
        if label(parse(recipe.text())).casefold() == label(node).casefold():
            return recipe
    except AppraisalError:
        pass
    return Recipe(expression=text)


def _read(node: Node, own: Callable[[str], str]) -> Recipe:
    match node:
        case Name(name):
            return Recipe("value", own(name))
        case Call("coalesce", (Name(name), fill)):
            return Recipe("value", own(name), fill=_constant(fill))
        case Call("category", (column,), options):
            base = _constant(options[0][1]) if options else ""
            return replace(_read(column, own), use="category", base=base)
        case Call("^", (column, power)):
            return replace(_read(column, own), use="power", power=_constant(power))
        case Call("rate", (column,), (("by", Name(by)),)):
            return replace(_read(column, own), use="rate", by=own(by))
        case Call("age" | "ln" as use, (column,)):
            return replace(_read(column, own), use=use)
        case Call(">", (column, Number(0))):
            return replace(_read(column, own), use="present")
    return Recipe()
