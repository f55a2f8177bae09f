"""Translate a model's expressions, and the edits behind them, into SQL or spreadsheet formulas.

Every formula gives a number. An expression that gives text, such as a category, is translated by
passing down to its leaves what to do with that text, such as looking up its rate.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from appraisal.errors import AppraisalError
from appraisal.exports.cell_translation import CellTranslator, LeafConversion, literal_number
from appraisal.exports.dialect import FormulaDialect
from appraisal.exports.model_inputs import ExportInputs
from appraisal.formula.cell_reader import substring_column
from appraisal.formula.evaluator import MIN_YEAR_BUILT, Evaluator
from appraisal.formula.functions import literal_text, parse_expression, read_breaks, substring_slice
from appraisal.formula.syntax import Call, Name, Node, Number, String, columns_in, node_label
from appraisal.preparation.edits import BlankFill, ComputedColumn, Edit, LevelRecode
from appraisal.tables.column import Column
from appraisal.tables.names import name_key
from appraisal.tables.numbers import format_plain_number
from appraisal.tables.text import match_regex


@dataclass(frozen=True)
class ExpressionTranslator(CellTranslator):
    """Writes expressions as formulas over the unedited input columns."""

    edits: Sequence[Edit]  # those that come before the expression
    evaluator: Evaluator  # of one parcel, to find an expression's type and to evaluate constants

    @classmethod
    def for_inputs(cls, dialect: FormulaDialect, inputs: ExportInputs) -> Self:
        first_parcel = inputs.prepared.with_columns(inputs.market_columns).take(np.arange(1))
        return cls(dialect, inputs, inputs.edits, inputs.estimator.evaluator(first_parcel))

    def number(self, node: Node) -> str:
        """Return the formula for the expression as a number."""
        identity = LeafConversion(literal_number, self._cell_as_number, str, is_identity=True)
        return self._translate(node, identity)

    def lookup_level(self, title: str, node: Node, table: Mapping[str, float]) -> str:
        """Return the formula that looks up the expression's level in the table."""
        return self._translate(node, self._lookup(title, table))

    def is_blank(self, node: Node) -> str:
        """Return the formula that is 1 if the expression is blank, and otherwise 0."""
        dialect = self.dialect

        def from_column(column: Column, cell: str) -> str:
            if column.kind == "number":
                return dialect.is_null(dialect.numeric_cell(cell))
            return dialect.is_blank_text(cell)

        is_blank = LeafConversion(lambda text: float(not text), from_column, dialect.is_null)
        formula = self._translate(node, is_blank)
        return formula if isinstance(node, Name) else dialect.coalesce(formula, "1")

    def null_if_blank(self, node: Node, formula: str) -> str:
        return self.dialect.if_else(self.is_blank(node), self.dialect.null, formula)

    # Leaves, and functions that may give text

    def _translate(self, node: Node, convert: LeafConversion) -> str:
        dialect = self.dialect
        match node:
            case Number(_, text) | String(text):
                return dialect.number(convert.from_literal(text))
            case _ if self._is_constant(node):
                text = format_plain_number(self._constant(node))
                return dialect.number(convert.from_literal(text))
            case Name(name):
                return self._edited_column(name, convert)
            case Call("left" | "right" | "mid", (text_node, *_)):
                return self._translate(text_node, self._substring_conversion(node, convert))
            case Call("if", (condition, *branches)):
                test = self._condition(condition)
                return dialect.if_else(test, *(self._translate(b, convert) for b in branches))
            case Call("coalesce", (first, *others)):
                rest = others[0] if len(others) == 1 else Call("coalesce", tuple(others))
                if convert.is_identity:
                    return dialect.coalesce(self.number(first), self.number(rest))
                is_blank, fallback = self.is_blank(first), self._translate(rest, convert)
                return dialect.if_else(is_blank, fallback, self._translate(first, convert))
            case Call("bands", (quantity, *breaks)):
                number = self.number(quantity)
                limits = map(dialect.number, read_breaks(node, breaks))
                band = " + ".join(dialect.compare(number, ">=", limit) for limit in limits)
                values = map(convert.from_literal, self.evaluator.levels(node).labels)
                table = {float(i): value for i, value in enumerate(values) if value is not None}
                return dialect.lookup(node_label(node), f"({band})", table)
        assert isinstance(node, Call)
        return convert.from_formula(self._numeric_call(node))

    def _edited_column(self, name: str, convert: LeafConversion) -> str:
        """Translate the column's last edit, and through it the earlier ones."""
        indexes = [i for i, e in enumerate(self.edits) if name_key(e.column) == name_key(name)]
        if not indexes:
            return self._input_column(name, convert)
        edit, earlier = self.edits[indexes[-1]], replace(self, edits=self.edits[: indexes[-1]])
        if isinstance(edit, ComputedColumn):
            convert = replace(convert, as_written=False)
            return earlier._translate(parse_expression(edit.expression), convert)

        def look_up(title: str, key_column: str, table: Mapping[str, float]) -> str:
            lookup = replace(self._lookup(title, table), as_written=isinstance(edit, LevelRecode))
            return earlier._translate(Name(key_column), lookup)

        def replace_by(key_column: str, replacements: Mapping[str, str]) -> str:
            values = {key: convert.from_literal(text) for key, text in replacements.items()}
            table = {key: value for key, value in values.items() if value is not None}
            return look_up(f"{name} as edited, by {key_column}", key_column, table)

        if isinstance(edit, BlankFill):
            replacement = self.dialect.number(convert.from_literal(edit.value))
            if edit.by:
                replacement = self.dialect.coalesce(replace_by(edit.by, edit.values), replacement)
            applies = earlier.is_blank(Name(name))
        else:
            assert isinstance(edit, LevelRecode)
            is_one_of = look_up(f"{name} is one of", name, dict.fromkeys(edit.levels, 1))
            applies = self.dialect.coalesce(is_one_of, "0")
            replacement = replace_by(name, edit.levels)
        return self.dialect.if_else(applies, replacement, earlier._translate(Name(name), convert))

    def _substring_conversion(self, call: Call, convert: LeafConversion) -> LeafConversion:
        """Return a conversion that applies left(), right() or mid() before `convert`."""
        dialect = self.dialect
        substring = {"left": dialect.left, "right": dialect.right, "mid": dialect.mid}

        def reject_number(formula: str) -> str:
            raise AppraisalError(
                f"{node_label(call)} cannot be exported: systems differ in how they write a number "
                "that is more than plain digits. Make it a column of the file."
            )

        def from_column(column: Column, cell: str) -> str:
            if column.kind == "number":
                is_plain = match_regex(column.text, r"^(0|[1-9][0-9]{0,14})$") | column.blank()
                cell = dialect.integer_text(cell) if is_plain.all() else reject_number(cell)
            counts = [f"{float(literal_text(count)):.0f}" for count in call.arguments[1:]]
            cell = substring[call.function](cell, *counts)
            return convert.from_column(substring_column(call, column), cell)

        span = substring_slice(call) or slice(None)
        return LeafConversion(
            lambda text: convert.from_literal(text[span].strip()), from_column, reject_number
        )

    def _is_constant(self, node: Node) -> bool:
        """Return whether it is a number that depends on nothing but the valuation date."""
        date = self.inputs.estimator.model.specification.date_node
        date_keys = set(map(name_key, columns_in(date))) if date else set()
        reads_only_date = set(map(name_key, columns_in(node))) <= date_keys
        return reads_only_date and self.evaluator.kind(node) in ("number", "boolean")

    def _constant(self, node: Node) -> float:
        return float(self.evaluator.numbers(node)[0])

    # Functions that always give a number

    def _numeric_call(self, call: Call) -> str:
        dialect = self.dialect
        match call.function, call.arguments:
            case "in", (left, *members) if all(isinstance(member, String) for member in members):
                texts = [literal_text(member) for member in members]
                return self.null_if_blank(left, self._is_one_of(left, texts))
            case "=" | "in", (left, right):
                return self._equal(left, right)
            case "in", (left, *members):
                match_count = " + ".join(self._equal(left, member) for member in members)
                return dialect.compare(f"({match_count})", ">", "0")
            case "<>", (left, right):
                return _not(self._equal(left, right))
            case "not", (operand,):
                return _not(self._condition(operand))
            case "or", (left, right):
                return self._or(self._condition(left), self._condition(right))
            case "and", (left, right):
                return _not(self._or(_not(self._condition(left)), _not(self._condition(right))))
            case "isblank", (operand,):
                return self.is_blank(operand)
            case "isnumber", (operand,):
                return _not(dialect.is_null(self.number(operand)))
            case "lookup", (code, *scale) if all(map(self._is_constant, scale[1::2])):
                levels, values = map(literal_text, scale[::2]), map(self._constant, scale[1::2])
                table = dict(zip(levels, values, strict=True))
                return self.lookup_level(f"The scale for {node_label(code)}", code, table)
            case "age", (built,):
                valuation_year = 2000 + self._constant(Call("age", (Number(2000, "2000"),)))
                year_built = dialect.null_unless(self.number(built), ">=", str(MIN_YEAR_BUILT))
                return f"({valuation_year:.0f} - {year_built})"
            case "^", (base, exponent):
                return self._power(base, exponent)
        return self._arithmetic(call, *map(self.number, call.arguments))

    def _arithmetic(self, call: Call, first: str = "", *rest: str) -> str:
        dialect = self.dialect
        match call.function:
            case "+" | "-" | "*":
                return f"({first} {call.function} {rest[0]})"
            case "/":
                return dialect.divide(first, rest[0])
            case "min" | "max":
                return reduce(dialect.min if call.function == "min" else dialect.max, rest, first)
            case "<" | "<=" | ">" | ">=":
                return dialect.compare(first, call.function, rest[0])
            case "negate":
                return f"(0 - {first})"
            case "ln":
                return f"LN({dialect.null_unless(first, '>', '0')})"
            case "sqrt":
                return f"SQRT({dialect.null_unless(first, '>=', '0')})"
            case "exp" | "abs":
                return f"{call.function.upper()}({first})"
            case "round":  # halves go away from zero, with a margin for binary fractions
                scale = dialect.power("10.0", rest[0]) if rest else "1"
                rounded = dialect.floor(f"ABS({first}) * {scale} + 0.5000000005")
                return f"(SIGN({first}) * {rounded} / {scale})"
        label = node_label(call)
        raise AppraisalError(f"{label} cannot be exported. Make it a column of the file.")

    def _power(self, base: Node, exponent: Node) -> str:
        """Give null where the power is undefined. A variable exponent needs a positive base."""
        formula = self.number(base)
        power = self._constant(exponent) if self._is_constant(exponent) else None
        if power is None or (power < 0 and power % 1):
            formula = self.dialect.null_unless(formula, ">", "0")
        elif power % 1:
            formula = self.dialect.null_unless(formula, ">=", "0")
        elif power < 0:
            formula = self.dialect.null_unless(formula, "<>", "0")
        return self.dialect.power(formula, self.number(exponent))

    def _condition(self, node: Node) -> str:
        if isinstance(node, Call) and self.evaluator.kind(node) == "boolean":
            return self.number(node)
        return self.dialect.compare(self.number(node), "<>", "0")

    def _is_one_of(self, node: Node, levels: Sequence[str]) -> str:
        """Give 1 for those levels, and 0 for any other or for a blank."""
        title, ones = f"{node_label(node)} is one of", dict.fromkeys(levels, 1)
        return self.dialect.coalesce(self.lookup_level(title, node, ones), "0")

    def _equal(self, left: Node, right: Node) -> str:
        if isinstance(left, String | Number) and not isinstance(right, String | Number):
            return self._equal(right, left)
        if isinstance(right, String):
            return self.null_if_blank(left, self._is_one_of(left, [right.value]))
        equal = self.dialect.compare(self.number(left), "=", self.number(right))
        if "text" not in (self.evaluator.kind(left), self.evaluator.kind(right)):
            return equal
        if not isinstance(right, Number):
            comparison = f"{node_label(left)} = {node_label(right)}"
            raise AppraisalError(f"{comparison} cannot be exported: it compares texts.")
        return self.null_if_blank(left, self.dialect.coalesce(equal, "0"))

    def _or(self, left: str, right: str) -> str:
        """Use three-valued logic: true if either is, even if the other is null."""
        dialect = self.dialect
        true_count = f"({dialect.coalesce(left, '0')} + {dialect.coalesce(right, '0')})"
        return dialect.if_else(dialect.compare(true_count, ">", "0"), "1", f"({left} + {right})")


def _not(condition: str) -> str:
    return f"(1 - {condition})"
