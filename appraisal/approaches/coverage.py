"""Work out which parcels a model covers, from the sales that it was fitted to.

A condition on the sales may choose a kind of property, say something about the sale itself, or trim
doubtful data. Only the first kind applies to parcels. `valuation/coverage.py` applies it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray
from appraisal.dictionary.meanings import CHARACTERISTICS, Meaning
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import (
    Call,
    Node,
    String,
    columns_in,
    node_label,
    quote_column,
    unparse,
)
from appraisal.preparation.edits import source_columns
from appraisal.sales.class_screen import ClassScreen
from appraisal.sales.screen_rules import CodesScreen, ConditionScreen
from appraisal.specification import Specification
from appraisal.tables.column import Column
from appraisal.tables.names import name_key
from appraisal.tables.table import Table

MAX_CLASS_CODES = 50
_ABOUT_THE_PROPERTY = CHARACTERISTICS | {Meaning.LATITUDE, Meaning.LONGITUDE}
_MAX_SHARE_LACKING = 0.05  # if more of its sales have no building, a model covers such parcels too
_MAX_CODES_LISTED = 6


@dataclass(frozen=True)
class CoverageCondition:
    """A condition that a parcel must meet for the model to value it."""

    keep: str
    description: str  # ends the sentence "The model is only for"
    is_class: bool  # if so, a parcel with a blank is not covered either


@dataclass(frozen=True)
class Coverage:
    """The parcels that a model values."""

    conditions: tuple[CoverageCondition, ...] = ()
    # A parcel needs one of its building's columns, or if the model reads none, its lot's.
    building_columns: tuple[str, ...] = ()
    lot_columns: tuple[str, ...] = ()
    # Where no condition chose a class, the codes that sold. A parcel with another needs review.
    classes_sold: tuple[str, ...] = ()


def find_coverage(sales: Table, spec: Specification) -> Coverage:
    """Return the coverage of a model of these sales, which have had the spec's edits."""
    conditions = tuple(dict.fromkeys(_coverage_conditions(sales, spec)))

    def columns(*meanings: Meaning) -> list[str]:
        """Return the sales' columns that have the first of these meanings that any has."""
        by_meaning = (list(filter(sales.find, spec.dictionary.find_all(m))) for m in meanings)
        return next(filter(None, by_meaning), [])

    def if_nearly_all_have(names: list[str]) -> tuple[str, ...]:
        if not names:
            return ()
        lacking = lacks_all([sales.column(name) for name in names])
        if spec.form == "market":  # it takes in blanks unasked, so only real zeros count
            lacking &= ~sales.column(names[0]).blank()
        return tuple(names) if np.mean(lacking) <= _MAX_SHARE_LACKING else ()

    area = columns(Meaning.LIVING_AREA, Meaning.FLOOR_AREA)
    building = if_nearly_all_have(area + columns(Meaning.YEAR_BUILT, Meaning.AGE)) if area else ()
    sold: tuple[str, ...] = ()
    if not any(condition.is_class for condition in conditions):
        for name in columns(Meaning.PROPERTY_CLASS):
            sold = tuple(sales.column(name).levels().counts())
    lot = if_nearly_all_have(columns(Meaning.LOT_SIZE))
    return Coverage(conditions, building, lot, sold if len(sold) <= MAX_CLASS_CODES else ())


def lacks_all(columns: Sequence[Column]) -> BoolArray:
    """Return the rows where every column is blank, unknown, or the 0 or 1 that stands for none."""
    has_any = np.any([(column.values > 1) | column.unreadable() for column in columns], axis=0)
    return np.asarray(~has_any)


def _coverage_conditions(sales: Table, spec: Specification) -> Iterator[CoverageCondition]:
    reader = _ConditionReader(sales, spec)
    typed = [spec.keep] if spec.keep else []
    for screen in spec.screens:
        if isinstance(screen, ConditionScreen):
            typed.append(screen.keep)
        elif isinstance(screen, ClassScreen):
            if part := reader.property_part(parse_expression(screen.keep), keeps_ranges=True):
                yield CoverageCondition(unparse(part), f"the class {screen.name}", is_class=True)
        elif isinstance(screen, CodesScreen) and reader.is_about_property([screen.column]):
            yield _codes_condition(screen, reader.reads_class([screen.column]))
    for text in typed:
        for conjunct in split_conjunction(parse_expression(text)):
            if part := reader.property_part(conjunct):
                is_class = reader.reads_class(columns_in(part))
                yield CoverageCondition(
                    unparse(part), f"parcels where {node_label(part)}", is_class
                )


def _codes_condition(screen: CodesScreen, is_class: bool) -> CoverageCondition:
    column = quote_column(screen.column)
    codes = ", ".join(unparse(String(code)) for code in screen.valid if code)
    tests = [f"isblank({column})"] if "" in screen.valid else []
    tests += [f"{column} in ({codes})"] if codes else []
    listed = formatting.comma_list([code or "blank" for code in screen.valid], _MAX_CODES_LISTED)
    return CoverageCondition(
        " or ".join(tests), f"these codes of {screen.column}: {listed}", is_class
    )


def split_conjunction(node: Node) -> list[Node]:
    """Return the parts of a condition that are joined by "and"."""
    if isinstance(node, Call) and node.function == "and":
        return [part for argument in node.arguments for part in split_conjunction(argument)]
    return [node]


@dataclass(frozen=True)
class _ConditionReader:
    """Tells the parts of a condition apart, by what the dictionary says of their columns."""

    sales: Table
    spec: Specification

    def is_about_property(self, names: list[str]) -> bool:
        spec = self.spec
        price_and_date = filter(None, [spec.response.price, spec.date_node])
        of_sale = {name_key(name) for node in price_and_date for name in columns_in(node)}
        return bool(names) and all(
            spec.dictionary[name].meaning in _ABOUT_THE_PROPERTY and name_key(name) not in of_sale
            for name in source_columns(names, spec.edits)
        )

    def reads_class(self, names: list[str]) -> bool:
        sources = source_columns(names, self.spec.edits)
        return any(self.spec.dictionary[n].meaning is Meaning.PROPERTY_CLASS for n in sources)

    def property_part(
        self, node: Node, keeps_ranges: bool = False, negated: bool = False
    ) -> Node | None:
        """Return the condition with each test that does not apply to parcels taken as met.

        None means that every parcel meets it. "not" is moved inward, by De Morgan's laws.
        """
        match node:
            case Call("not", (operand,)):
                return self.property_part(operand, keeps_ranges, not negated)
            case Call("and" | "or" as operator, operands):
                first, second = (self.property_part(n, keeps_ranges, negated) for n in operands)
                needs_both = (operator == "and") != negated
                if first and second:
                    return Call("and" if needs_both else "or", (first, second))
                return (first or second) if needs_both else None
        if not self.is_about_property(columns_in(node)):
            return None
        if not (keeps_ranges or self._chooses_a_kind(node, negated)):
            return None
        return Call("not", (node,)) if negated else node

    def _chooses_a_kind(self, test: Node, negated: bool) -> bool:
        """Return whether a test picks codes or exact numbers. A limit or a known cell is a trim."""
        function = test.function if isinstance(test, Call) else ""
        if function in ("isblank", "isnumber"):
            return (function == "isblank") != negated
        names = columns_in(test)
        if self.reads_class(names):
            return True
        if function not in ("", "=", "in", "<>"):
            return False
        is_code = all(self.sales.column(name).kind in ("text", "boolean") for name in names)
        return is_code or (function == "<>") == negated
