"""A model's expressions, and the edits behind them, in another system's language."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from appraisal.errors import AppraisalError
from appraisal.evidence.adjustments import place_columns
from appraisal.exports.dialect import Dialect, Key
from appraisal.formula.cuts import cut, span_of
from appraisal.formula.functions import constant_of, parse_expression, rising_numbers
from appraisal.formula.scope import EARLIEST_YEAR, Scope
from appraisal.formula.syntax import COMPARISONS, Call, Name, Node, Number, Text, columns_in, label
from appraisal.preparation.edits import (
    Areas,
    Computed,
    Correction,
    Edit,
    Fill,
    Recode,
    Setting,
    in_order,
    source_columns,
)
from appraisal.tables.column import Column
from appraisal.tables.levels import TRUTHS, Levels
from appraisal.tables.names import name_key
from appraisal.tables.numbers import plain_number
from appraisal.tables.table import Table
from appraisal.tables.text import distinct, matches
from appraisal.valuation.appraiser import Appraisal

_MOST_SPELLINGS = 200


@dataclass(frozen=True)
class Source:
    """The parcels as the other system holds them: each column either numbers or text."""

    appraisal: Appraisal
    parcels: Table
    aliases: Mapping[str, str]
    supplied: tuple[Column, ...] = ()  # worked out here from the coordinates, and handed over

    @cached_property
    def prepared(self) -> Table:
        return self.appraisal.prepare(self.parcels.with_aliases(self.aliases))[0]

    @cached_property
    def drawn(self) -> list[Column]:
        """The market areas among the model's edits."""
        edits = self.appraisal.model.specification.edits
        areas = [edit for edit in edits if isinstance(edit, Areas)]
        needed = source_columns(self.appraisal.read_columns(), [e for e in edits if e not in areas])
        setting, table = Setting((), self.appraisal.scope), self.parcels.with_aliases(self.aliases)
        return [
            e.make(table, setting) for e in areas if name_key(e.column) in map(name_key, needed)
        ]

    @property
    def handed(self) -> list[Column]:
        return [*self.drawn, *self.supplied]

    @property
    def edits(self) -> list[Edit]:
        """A correction to one parcel's cell belongs in the other system's data."""
        edits = in_order(self.appraisal.model.specification.edits)
        return [edit for edit in edits if not isinstance(edit, Correction | Areas)]

    def column(self, name: str) -> Column:
        if handed := [each for each in self.handed if name_key(each.name) == name_key(name)]:
            return handed[0]
        column = self.parcels.column(self.aliases.get(name, name))
        if column.kind == "date":
            raise AppraisalError(
                f"The model reads the date {name}, and systems differ too much in how they hold "
                "dates. Give the model a column of years in its place."
            )
        edits = self.appraisal.model.specification.edits
        recoded = any(isinstance(e, Recode) and name_key(e.column) == name_key(name) for e in edits)
        wordy = column.kind != "number" or (recoded and column.unreadable().any())
        return replace(column, kind="text" if wordy else "number")

    def columns(self) -> list[Column]:
        appraisal = self.appraisal
        places = place_columns(appraisal) if self.supplied else []
        names = source_columns([n for n in appraisal.read_columns() if n not in places], self.edits)
        wanted = {*map(name_key, appraisal.needed_columns())}
        own = [self.column(name) for name in names if name_key(name) in wanted]
        return list({column.name: column for column in (*own, *self.handed)}.values())


@dataclass(frozen=True)
class _Way:
    """A way to read a thing: as a number, for its place in a table, or to see if it is blank."""

    of_text: Callable[[str], float | None]
    of_column: Callable[[Column, str], str]  # given also how the other system names its cell
    of_number: Callable[[str], str]


@dataclass(frozen=True)
class Translator:
    dialect: Dialect
    source: Source
    edits: Sequence[Edit]  # those made so far
    scope: Scope  # of one parcel, for kinds and for what the valuation date settles

    @classmethod
    def of(cls, dialect: Dialect, source: Source) -> "Translator":
        one = source.prepared.with_columns(source.supplied).take(np.arange(1))
        return cls(dialect, source, source.edits, source.appraisal.scope(one))

    def say(self, word: str, *parts: str) -> str:
        return self.dialect.say(word, *parts)

    def number(self, node: Node) -> str:
        return self._read(node, _Way(_number_in, self._numbers_in, str))

    def choice(self, title: str, node: Node, table: Mapping[str, float]) -> str:
        """The table's figure for the level that the expression gives."""
        figures = [*table.values(), None, None]

        def found(labels: list[str]) -> dict[str, float]:
            at = Levels(np.arange(len(labels)), tuple(labels)).positions_in(list(table))
            return {
                text: f for text, i in zip(labels, at, strict=True) if (f := figures[i]) is not None
            }

        def of_number(number: str) -> str:
            keyed: dict[Key, float] = {
                n: f for t, f in table.items() if (n := _number_in(t)) is not None
            }
            return self.dialect.lookup(title, number, keyed)

        def of_column(column: Column, cell: str) -> str:
            if column.kind == "number":
                return of_number(self._numbers_in(column, cell))
            return self._by_spelling(title, cell, found([*table, *_spellings(column)]))

        return self._read(node, _Way(lambda text: found([text]).get(text), of_column, of_number))

    def blank(self, node: Node) -> str:
        def of_column(column: Column, cell: str) -> str:
            if column.kind == "number":
                return self.say("no result", self._numbers_in(column, cell))
            return self.say("no text", cell)

        way = _Way(lambda text: float(not text), of_column, partial(self.say, "no result"))
        return (
            self._read(node, way)
            if isinstance(node, Name)
            else self.say("first", self._read(node, way), "1")
        )

    def among(self, node: Node, labels: Sequence[str]) -> str:
        """0 for a blank."""
        return self.say(
            "first", self.choice(f"{label(node)} is one of", node, dict.fromkeys(labels, 1)), "0"
        )

    def unless_blank(self, node: Node, result: str) -> str:
        return self.say("if", self.blank(node), self.say("nothing"), result)

    def _by_spelling(self, title: str, cell: str, table: Mapping[str, float]) -> str:
        keyed: dict[Key, float] = {
            k: f for text, f in table.items() for k in self.dialect.keys(text)
        }
        return self.dialect.lookup(title, self.say("key", cell), keyed)

    def _numbers_in(self, column: Column, cell: str) -> str:
        if column.kind == "number":
            return self.say("number", cell)
        codes, spellings = distinct(column.text)
        if len(spellings) > _MOST_SPELLINGS:
            return self.say("text as number", cell)
        values = np.full(len(spellings) + 1, np.nan)
        values[codes] = column.values
        table = {t: n for t, n in zip(spellings.to_pylist(), values, strict=False) if n == n}
        truths = TRUTHS if TRUTHS.keys() & {text.lower() for text in table} else {}
        return self._by_spelling(f"{column.name} as a number", cell, truths | table)

    def _read(self, node: Node, way: _Way) -> str:
        match node:
            case Number(_, text) | Text(text):
                return self.dialect.number(way.of_text(text))
            case _ if self._is_settled(node):
                return self.dialect.number(way.of_text(plain_number(self.scope.numbers(node)[0])))
            case Name(name):
                return self._edited(name, way)
            case Call("left" | "right" | "mid", (whole, *_)):
                return self._read(whole, self._after_cutting(node, way))
            case Call("if", (condition, *branches)):
                return self.say(
                    "if", self._truth(condition), *(self._read(b, way) for b in branches)
                )
            case Call("coalesce", (first, *others)):
                rest = others[0] if len(others) == 1 else Call("coalesce", tuple(others))
                if way.of_number is str:
                    return self.say("first", self._read(first, way), self._read(rest, way))
                return self.say(
                    "if", self.blank(first), self._read(rest, way), self._read(first, way)
                )
            case Call("bands", (quantity, *breaks)):
                number, labels = self.number(quantity), self.scope.levels(node).labels
                limits = map(self.dialect.number, rising_numbers(node, breaks))
                band = " + ".join(self.say("compare", number, ">=", limit) for limit in limits)
                figures = {float(at): way.of_text(text) for at, text in enumerate(labels)}
                table: dict[Key, float] = {at: f for at, f in figures.items() if f is not None}
                return self.dialect.lookup(label(node), f"({band})", table)
        assert isinstance(node, Call)
        return way.of_number(self._call(node))

    def _after_cutting(self, call: Call, way: _Way) -> _Way:
        def refuse(_number: str) -> str:
            raise AppraisalError(
                f"{label(call)} cannot be exported: systems differ in how they spell a number "
                "that is more than plain digits. Make it a column of the file."
            )

        def of_column(column: Column, cell: str) -> str:
            if column.kind == "number":
                plain = matches(column.text, r"^(0|[1-9][0-9]{0,14})$") | column.blank()
                cell = self.say("digits", cell) if plain.all() else refuse(cell)
            counts = (f"{float(constant_of(each)):.0f}" for each in call.arguments[1:])
            return way.of_column(cut(call, column), self.say(call.function, cell, *counts))

        span = span_of(call) or slice(None)
        return _Way(lambda text: way.of_text(text[span].strip()), of_column, refuse)

    def _is_settled(self, node: Node) -> bool:
        date = self.source.appraisal.model.specification.date_node
        dated = set(map(name_key, columns_in(date))) if date else set()
        settled = set(map(name_key, columns_in(node))) <= dated
        return settled and self.scope.kind(node) in ("number", "boolean")

    def _edited(self, name: str, way: _Way) -> str:
        own = [at for at, edit in enumerate(self.edits) if name_key(edit.column) == name_key(name)]
        if not own:
            column = self.source.column(name)
            return way.of_column(column, self.dialect.column(column.name))
        before, node = replace(self, edits=self.edits[: own[-1]]), Name(name)

        def recoded(by: str, levels: Mapping[str, str]) -> str:
            figures = {old: f for old, new in levels.items() if (f := way.of_text(new)) is not None}
            return before.choice(f"{name} as edited, by {by}", Name(by), figures)

        match edit := self.edits[own[-1]]:
            case Fill():
                fill = self.dialect.number(way.of_text(edit.value))
                fill = self.say("first", recoded(edit.by, edit.values), fill) if edit.by else fill
                return self.say("if", before.blank(node), fill, before._read(node, way))
            case Recode():
                listed = before.among(node, list(edit.levels))
                return self.say("if", listed, recoded(name, edit.levels), before._read(node, way))
        assert isinstance(edit, Computed)
        return before._read(parse_expression(edit.expression), way)

    def _truth(self, node: Node) -> str:
        plain = isinstance(node, Call) and self.scope.kind(node) == "boolean"
        return self.number(node) if plain else self.say("compare", self.number(node), "<>", "0")

    def _equal(self, left: Node, right: Node) -> str:
        if isinstance(left, Text | Number) and not isinstance(right, Text | Number):
            return self._equal(right, left)
        if isinstance(right, Text):
            return self.unless_blank(left, self.among(left, [right.value]))
        equal = self.say("compare", self.number(left), "=", self.number(right))
        if "text" not in (self.scope.kind(left), self.scope.kind(right)):
            return equal
        if not isinstance(right, Number):
            raise AppraisalError(
                f"{label(left)} = {label(right)} cannot be exported: it compares texts."
            )
        return self.unless_blank(left, self.say("first", equal, "0"))

    def _either(self, one: str, other: str) -> str:
        """True if either is, even where the other has no result."""
        decided = f"({self.say('first', one, '0')} + {self.say('first', other, '0')})"
        return self.say("if", self.say("compare", decided, ">", "0"), "1", f"({one} + {other})")

    def _call(self, call: Call) -> str:
        match call.function, call.arguments:
            case "in", (left, *members) if all(isinstance(each, Text) for each in members):
                return self.unless_blank(left, self.among(left, list(map(constant_of, members))))
            case "=" | "in", (left, *members):
                each = [self._equal(left, member) for member in members]
                return (
                    each[0]
                    if len(each) == 1
                    else self.say("compare", f"({' + '.join(each)})", ">", "0")
                )
            case "<>", (left, right):
                return f"(1 - {self._equal(left, right)})"
            case "not", (operand,):
                return f"(1 - {self._truth(operand)})"
            case "or", (left, right):
                return self._either(self._truth(left), self._truth(right))
            case "and", (left, right):
                return f"(1 - {self._either(*(f'(1 - {self._truth(n)})' for n in (left, right)))})"
            case "isblank", (operand,):
                return self.blank(operand)
            case "isnumber", (operand,):
                return f"(1 - {self.say('no result', self.number(operand))})"
            case "lookup", (code, *scale) if all(map(self._is_settled, scale[1::2])):
                figures = (float(self.scope.numbers(each)[0]) for each in scale[1::2])
                table = dict(zip(map(constant_of, scale[::2]), figures, strict=True))
                return self.choice(f"The scale for {label(code)}", code, table)
            case "age", (built,):
                year = self.scope.numbers(Call("age", (Number(2000, "2000"),)))[0] + 2000
                known = self.say("only", self.number(built), ">=", str(EARLIEST_YEAR))
                return f"({year:.0f} - {known})"
            case "^", (base, exponent):
                power = self.scope.numbers(exponent)[0] if self._is_settled(exponent) else -0.5
                number = self.number(base)
                if power < 0 or power % 1:
                    sign = "<>" if power % 1 == 0 else ">" if power < 0 else ">="
                    number = self.say("only", number, sign, "0")
                return self.say("power", number, self.number(exponent))
        return self._arithmetic(call, *map(self.number, call.arguments))

    def _arithmetic(self, call: Call, first: str = "", *rest: str) -> str:
        match call.function:
            case "+" | "-" | "*" as sign:
                return f"({first} {sign} {rest[0]})"
            case "/" | "min" | "max" as word:
                return reduce(partial(self.say, word), rest, first)
            case sign if sign in COMPARISONS:
                return self.say("compare", first, sign, rest[0])
            case "negate":
                return f"(0 - {first})"
            case "ln" | "sqrt" as name:
                return (
                    f"{name.upper()}({self.say('only', first, '>' if name == 'ln' else '>=', '0')})"
                )
            case "exp" | "abs" as name:
                return f"{name.upper()}({first})"
            case "round":
                scale = self.say("power", "10.0", rest[0]) if rest else "1"
                whole = self.say("floor", f"ABS({first}) * {scale} + 0.5000000005")
                return f"(SIGN({first}) * {whole} / {scale})"
        raise AppraisalError(f"{label(call)} cannot be exported. Make it a column of the file.")


def _number_in(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return TRUTHS.get(text.lower())


def _spellings(column: Column) -> list[str]:
    return list(distinct(column.text)[1].to_pylist())
