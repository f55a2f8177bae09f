"""Notes on the cells that a model takes as unknown, and on the codes that it takes as numbers."""

from collections.abc import Iterator, Sequence

import numpy as np

from appraisal.approaches.term_meanings import underlying_column
from appraisal.dictionary.applying import describe_unknown
from appraisal.dictionary.meanings import LAND, SIZES
from appraisal.formula.syntax import Node, columns_in, quote_column
from appraisal.formula.terms import parse_term
from appraisal.preparation.edits import source_columns
from appraisal.sales.selection import SelectedSales
from appraisal.specification import Specification

_KEEP_SIZE_OF_ZERO = (
    "If 0 is real for some property classes, such as vacant land or condominiums, list them in "
    "the column's dictionary entry (zero_for). To keep every 0, set its lower limit (least) to 0."
)
_KEEP_ZERO = "If 0 is real, set the lower limit (least) in the column's dictionary entry to 0."


def unknown_value_notes(
    sales: SelectedSales, spec: Specification, nodes: Sequence[Node]
) -> Iterator[str]:
    """Yield a note for each column that the expressions read, and that has unknown cells."""
    names = source_columns([name for node in nodes for name in columns_in(node)], spec.edits)
    for name in filter(sales.table.find, names):
        column, definition = sales.table.column(name), spec.dictionary[name]
        if not (note := describe_unknown(column, sales.table.row_numbers)):
            continue
        has_zero = np.any(column.as_written.values[column.unknown()] == 0)
        if has_zero and definition.minimum:
            is_size = definition.meaning in SIZES | LAND
            note += f" {_KEEP_SIZE_OF_ZERO if is_size else _KEEP_ZERO}"
        yield note


def code_as_number_notes(sales: SelectedSales, spec: Specification) -> Iterator[str]:
    """Yield a note for each of a regression's terms that gives a code one rate."""
    names = [underlying_column(parse_term(text).quantity) for text in spec.terms]
    for name in filter(None, dict.fromkeys(names)):
        column = sales.table.column(name)
        if column.kind == "text" and len(column.levels().counts()) > 2:
            yield (
                f"{column.name} is a code, but is fitted as an amount, with one rate for every "
                f"step between its numbers. Write category({quote_column(column.name)}) to give "
                "each code its own, or mark it as a quantity in the dictionary."
            )
