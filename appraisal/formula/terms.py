"""A model's terms: parsed from text, evaluated on a table, and encoded for the design matrix.

A term has one coefficient, or one for each level of a category. It gives each row a quantity and a
level, and the row's amount is that level's coefficient × the quantity.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import (
    TERM_FUNCTIONS,
    check_calls,
    literal_text,
    read_breaks,
    usage_error,
)
from appraisal.formula.syntax import Call, Name, Node, columns_in, node_label, parse_syntax, unparse
from appraisal.formula.term_options import HybridPart
from appraisal.serialization import stored_as
from appraisal.tables.levels import BLANK_CODE, UNKNOWN_CODE, Levels
from appraisal.tables.text import join_text

MAX_TERM_LEVELS = 5_000
OTHER_LEVEL = "(other)"
OUTSIDE_RANGE = "outside the sales' range"


@dataclass(frozen=True)
class ParsedTerm:
    """A term as written: a quantity, a category, or a quantity with a rate for each level."""

    quantity: Node | None
    category: Node | None = None
    base: str | None = None  # the reference level
    min_level_sales: int = 0  # levels with fewer sales than this are merged
    nonlinear_form: Literal["curve", "power"] | None = None  # to be fitted to the sales
    knots: tuple[float, ...] = ()

    @property
    def label(self) -> str:
        return " by ".join(node_label(node) for node in self.nodes)

    @property
    def nodes(self) -> list[Node]:
        return [node for node in (self.quantity, self.category) if node is not None]


@lru_cache(maxsize=1024)
def parse_term(text: str) -> ParsedTerm:
    """Parse and check a term, which is an expression or a call to one of TERM_FUNCTIONS."""
    node = parse_syntax(text)
    match node:
        case Call(name) if name in TERM_FUNCTIONS:
            term = _parse_term_function(node)
        case Call("bands"):
            term = ParsedTerm(None, node)
        case _:
            term = ParsedTerm(node)
    for expression in term.nodes:
        check_calls(expression)
    return term


def _parse_term_function(call: Call) -> ParsedTerm:
    options = dict(call.options)
    merge = literal_text(options["merge"]) if "merge" in options else "0"
    base = None
    if base_node := options.get("base"):
        base = base_node.name if isinstance(base_node, Name) else literal_text(base_node)
    if re.fullmatch(r"\d{1,9}", merge) and base != "":
        match call:
            case Call("category", (category,)) if options.keys() <= {"base", "merge"}:
                return ParsedTerm(None, category, base, int(merge))
            case Call("rate", (quantity,)) if {"by"} <= options.keys() <= {"by", "merge"}:
                return ParsedTerm(quantity, options["by"], min_level_sales=int(merge))
            case Call("rate", (quantity, category), ()):
                return ParsedTerm(quantity, category)
            case Call("curve", (quantity, *knots), ()):
                return ParsedTerm(quantity, nonlinear_form="curve", knots=read_breaks(call, knots))
            case Call("power", (quantity,), ()):
                return ParsedTerm(quantity, nonlinear_form="power")
    raise usage_error(call, TERM_FUNCTIONS[call.function])


@dataclass(frozen=True)
class TermValues:
    """A term's quantity and level in each row of a table."""

    quantity: FloatArray  # all ones for a category
    levels: Levels | None
    flags: list[Flag]
    has_codes: bool = False  # its levels are codes, even if they look like numbers

    @property
    def missing(self) -> BoolArray:
        """The rows that lack a quantity or a level."""
        is_blank = self.levels.codes == BLANK_CODE if self.levels else False
        return np.asarray(np.isnan(self.quantity) | is_blank)

    def subset(self, mask: BoolArray) -> "TermValues":
        """Return the values of some rows, without their flags."""
        levels = self.levels and Levels.from_spellings(self.levels.codes[mask], self.levels.labels)
        return TermValues(self.quantity[mask], levels, [], self.has_codes)


def evaluate_term(term: ParsedTerm, evaluator: Evaluator) -> TermValues:
    size = len(evaluator.table)
    quantity = evaluator.numbers(term.quantity) if term.quantity else broadcast_ones(size)
    levels = evaluator.levels(term.category) if term.category else None
    names = columns_in(term.category) if term.category else []
    has_codes = any(evaluator.kind(Name(name)) == "text" for name in names)
    values = TermValues(quantity, levels, [], has_codes)
    return replace(values, flags=evaluator.pop_flags(values.missing))


def is_zero_in(column: str, evaluator: Evaluator) -> BoolArray:
    return np.asarray(evaluator.table.column(column).values == 0)


def broadcast_ones(rows: int) -> FloatArray:
    """Return a read-only array of ones that takes no memory."""
    return np.broadcast_to(1.0, rows)


@dataclass(frozen=True)
class EncodedTerm:
    """A term's block of the design matrix. Each row has one entry, so the block is kept sparse."""

    level_index: IntArray | None  # each row's column in the block; None if there is only one
    quantity: FloatArray  # NaN, in column 0, for a row with no result

    def take(self, rows: IntArray | slice) -> "EncodedTerm":
        level_index = None if self.level_index is None else self.level_index[rows]
        return EncodedTerm(level_index, self.quantity[rows])

    def per_row(self, values: FloatArray) -> FloatArray:
        """Return the value for each row's level. `values` starts at the term's first level."""
        if self.level_index is None:
            return np.broadcast_to(values[0], len(self.quantity))
        return values[self.level_index]

    def sum_by_level(self, weights: FloatArray | BoolArray, level_count: int) -> FloatArray:
        """Return the sum of the weights within each level."""
        if self.level_index is None:
            return np.array([np.sum(weights)], np.float64)
        return np.bincount(self.level_index, weights, level_count).astype(np.float64)


@dataclass(frozen=True)
class ModelTerm:
    """A term with the levels and range that it had in the sales. It holds no fitted coefficient."""

    text: str
    title: str
    levels: tuple[str, ...]  # empty for a plain quantity
    # For each coefficient, the number of sales whose quantity is not zero.
    sale_counts: Annotated[tuple[int, ...], stored_as("sales")]
    base: int | None  # the index of the reference level, whose coefficient is zero
    minimum: Annotated[float, stored_as("least")]  # the range of the quantity
    maximum: Annotated[float, stored_as("most")]
    is_binary: Annotated[bool, stored_as("binary")]
    merged: dict[str, int] = field(default_factory=dict)  # the index that each rare level joined
    # The index of the specification's term. A curve makes several model terms from one.
    spec_index: Annotated[int, stored_as("source")] = 0
    part: HybridPart | None = None
    center: Annotated[float, stored_as("centre")] = 0  # the quantity where a hybrid's factor is 1
    fixed: dict[int, float] = field(default_factory=dict)  # the appraiser's rates, by level index
    # A column that, where it is 0, makes the term have no effect: a hybrid model's living area.
    skipped_without: str = ""

    @cached_property
    def parsed(self) -> ParsedTerm:
        return parse_term(self.text)

    @property
    def is_log(self) -> bool:
        return isinstance(self.parsed.quantity, Call) and self.parsed.quantity.function == "ln"

    @property
    def level_names(self) -> tuple[str, ...]:
        """Each level with those that were merged into it, as in "3 with 4"."""
        names = list(self.levels)
        for index, level in enumerate(self.levels):
            merged = [rare for rare, target in self.merged.items() if target == index]
            if merged and level != OTHER_LEVEL:
                names[index] += f" with {formatting.comma_list(merged, 3)}"
        return tuple(names)

    @property
    def coefficient_names(self) -> list[str]:
        quantity, category = self.parsed.quantity, self.parsed.category
        if category is None:
            return [self.title]
        names = [f"{_category_name(category)} = {level}" for level in self.level_names]
        return [f"{node_label(quantity)} × ({name})" for name in names] if quantity else names

    def encode(self, values: TermValues) -> EncodedTerm:
        """Encode the values. A row whose level had no sales, and has no set rate, gets NaN."""
        if values.levels is None:
            return EncodedTerm(None, values.quantity)
        positions = values.levels.positions_in([*self.levels, *self.merged])
        # The last two codes are -2 and -1, so at the end of the list they map to themselves.
        targets = [*range(len(self.levels)), *self.merged.values(), UNKNOWN_CODE, BLANK_CODE]
        codes = np.array(targets)[positions]
        indexes = np.maximum(codes, 0)
        # A level can be without sales in one fold of a cross-validation.
        unsold = np.array([n == 0 and i not in self.fixed for i, n in enumerate(self.sale_counts)])
        unknown = (codes < 0) | (unsold[indexes] & (values.quantity != 0))
        quantity = np.where(unknown, np.nan, values.quantity) if unknown.any() else values.quantity
        return EncodedTerm(indexes, quantity)

    def evaluate(self, evaluator: Evaluator) -> tuple[EncodedTerm, list[Flag]]:
        """Evaluate and encode new rows, and flag those with a level or quantity unlike any sale."""
        values = evaluate_term(self.parsed, evaluator)
        encoded = self.encode(values)
        flags = values.flags + self._flag_unknown_levels(values, encoded)
        flags += self._flag_out_of_range(values, evaluator)
        if not self.skipped_without:
            return encoded, flags
        skipped = is_zero_in(self.skipped_without, evaluator)
        # At its center an amount is 0, and a factor is 1.
        encoded = replace(encoded, quantity=np.where(skipped, self.center, encoded.quantity))
        return encoded, [flag.among(~skipped) for flag in flags]

    def _flag_unknown_levels(self, values: TermValues, encoded: EncodedTerm) -> list[Flag]:
        if values.levels is None or self.parsed.category is None:
            return []
        has_values = (values.levels.codes != BLANK_CODE) & ~np.isnan(values.quantity)
        rows = np.flatnonzero(has_values & np.isnan(encoded.quantity))
        if not len(rows):
            return []
        name = _category_name(self.parsed.category)
        levels = pa.array(values.levels.labels).take(values.levels.codes[rows])
        details = join_text(f'{name} "', levels, '" has no sales in this model')
        return [Flag(Severity.ERROR, FlagCode.UNKNOWN_LEVEL, rows, name, details=details)]

    def _flag_out_of_range(self, values: TermValues, evaluator: Evaluator) -> list[Flag]:
        node = self.parsed.quantity
        rows = np.flatnonzero((values.quantity < self.minimum) | (values.quantity > self.maximum))
        has_set_rate = self.fixed and not self.levels
        if node is None or not len(rows) or not columns_in(node) or has_set_rate:
            return []
        span = f"{formatting.quantity(self.minimum)} to {formatting.quantity(self.maximum)}"
        name = node_label(node) if self.levels else self.title
        link = ", " if isinstance(node, Name) else f", which puts {name} "
        cells = evaluator.describe_cells(node, rows)
        details = join_text(cells, f"{link}{OUTSIDE_RANGE} of {span}")
        return [Flag(Severity.WARNING, FlagCode.OUT_OF_RANGE, rows, name, span, details)]


def _category_name(node: Node) -> str:
    if isinstance(node, Call) and node.function == "bands":
        return f"{node_label(node.arguments[0])} band"
    return node_label(node)


def build_term(text: str, values: TermValues, fixed_levels: tuple[str, ...] = ()) -> ModelTerm:
    """Build a term from its values in the sales. `fixed_levels` have rates set by the appraiser."""
    parsed = parse_term(text)
    nonzero = values.quantity != 0
    counts = {"": int(nonzero.sum())}
    merged: dict[str, str] = {}
    if values.levels is not None:
        if len(values.levels.labels) > MAX_TERM_LEVELS:
            raise AppraisalError(
                f"{parsed.label} has {len(values.levels.labels):,} levels, and the limit is "
                f"{MAX_TERM_LEVELS:,}. Group its levels, or use another column."
            )
        labels = list(values.levels.counts())
        sale_counts = np.bincount(values.levels.positions_in(labels)[nonzero], None, len(labels))
        counts = dict(zip(labels, sale_counts.tolist(), strict=True))
        counts |= {level: 0 for level in fixed_levels if find_level(level, labels) < 0}
        counts, merged = _merge_rare_levels(parsed, counts, fixed_levels, values.has_codes)
    levels = tuple(counts) if values.levels else ()
    merged_indexes = {old: levels.index(new) for old, new in merged.items()}
    title, base = parsed.label, None
    if parsed.category and not parsed.quantity:
        title = _category_name(parsed.category)
        if values.levels:
            base = _reference_level(parsed, counts, merged_indexes, fixed_levels)
    return ModelTerm(
        text=unparse(parse_syntax(text)),
        title=title,
        levels=levels,
        sale_counts=tuple(counts.values()),
        base=base,
        minimum=float(values.quantity.min()),
        maximum=float(values.quantity.max()),
        is_binary=bool(np.all((values.quantity == 1) | ~nonzero)),
        merged=merged_indexes,
    )


def _merge_rare_levels(
    term: ParsedTerm, counts: dict[str, int], fixed_levels: tuple[str, ...], has_codes: bool
) -> tuple[dict[str, int], dict[str, str]]:
    """Return the sales in each level after merging, and the level that each rare one joined.

    A rare grade joins the nearest number. Rare words or codes become "(other)", unless there is
    only one, which joins the most common level.
    """
    rare = [level for level, n in counts.items() if n < term.min_level_sales]
    rare = [level for level in rare if find_level(level, fixed_levels) < 0]
    common = {level: n for level, n in counts.items() if level not in rare}
    if not rare or not common:
        return counts, {}
    all_numbers = all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", level) for level in counts)
    if all_numbers and not has_codes:
        merged = {old: min(common, key=lambda new: abs(float(new) - float(old))) for old in rare}
    else:
        target = OTHER_LEVEL if len(rare) > 1 else max(common, key=lambda level: common[level])
        merged = dict.fromkeys(rare, target)
    for old, new in merged.items():
        common[new] = common.get(new, 0) + counts[old]
    return common, merged


def find_level(level: str, levels: Sequence[str]) -> int:
    """Return the index of a level, matched as a cell would be. It is negative if there is none."""
    return int(Levels(np.zeros(1, np.intp), (level,)).positions_in(levels)[0])


def _reference_level(
    term: ParsedTerm, counts: dict[str, int], merged: dict[str, int], fixed_levels: tuple[str, ...]
) -> int:
    """Return the index of the base that the term names, or of its most common free level."""
    levels = list(counts)
    if term.base is None:
        fixed = {find_level(level, levels) for level in fixed_levels}
        return int(np.argmax([0 if i in fixed else n for i, n in enumerate(counts.values())]))
    position = find_level(term.base, [*levels, *merged])
    if position < 0:
        raise AppraisalError(
            f'No sale in use has {term.label} "{term.base}", so it cannot be the base. '
            f"The levels are {formatting.comma_list(levels, 12)}."
        )
    return [*range(len(levels)), *merged.values()][position]
