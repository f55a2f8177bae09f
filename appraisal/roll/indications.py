"""Apply one approach to some parcels, under the roll's rules for those that it cannot value."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from appraisal.approaches.coverage import split_conjunction
from appraisal.approaches.protocol import Approach, ValueEstimate
from appraisal.arrays import BoolArray
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import NO_RESULT, UNCOVERED_CODES, Flag, FlagCode, Severity, flagged
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Call, Name
from appraisal.roll.office_rules import Fallback, RollRules
from appraisal.roll.plan import ClassPlan
from appraisal.tables.names import name_key
from appraisal.tables.table import Table
from appraisal.tables.text import join_text
from appraisal.valuation.cells import replace_cells
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.outcomes import build_outcomes, find_uncovered

_REPLACEABLE = (FlagCode.BLANK, FlagCode.UNKNOWN_VALUE, FlagCode.NOT_A_YEAR, FlagCode.UNKNOWN_LEVEL)


@dataclass(frozen=True)
class EstimatedParcels:
    """Parcels as an approach read them, and its estimate of them."""

    estimator: ParcelEstimator | None  # None for an approach that is not a model
    table: Table  # after the edits and the roll's fallbacks
    estimate: ValueEstimate
    warnings: list[Flag]  # the flags that are not the estimate's own, as for a filled cell

    def outcomes(self) -> pa.Table:
        model = self.estimator.model if self.estimator else None
        return build_outcomes(model, self.table, self.estimate, self.warnings)

    def keeps_prior(self, rules: RollRules) -> BoolArray:
        """Return a mask of the rows with no value, for which the rules keep the prior value."""
        flags, size = [*self.estimate.flags, *self.warnings], len(self.table)
        allowed = [flag for flag in flags if _fallback(flag, rules) == "prior"]
        others = [flag for flag in flags if _fallback(flag, rules) != "prior"]
        by_cell = flagged(allowed, size, *NO_RESULT) & ~flagged(others, size, *NO_RESULT)
        return np.where(find_uncovered(flags, size), rules.if_not_covered == "prior", by_cell)


def apply_approach(approach: Approach, evaluator: Evaluator) -> EstimatedParcels:
    """Apply an approach that has no sales, and so reads the parcels as the plan does."""
    return EstimatedParcels(None, evaluator.table, approach.estimate(evaluator), [])


def estimate_with_typical_cells(
    estimator: ParcelEstimator,
    table: Table,
    warnings: list[Flag],
    typical: Mapping[str, str],
    rules: RollRules,
) -> EstimatedParcels:
    """Apply a model, with a typical sale's cell for a bad one where the rules say so."""
    replaced = {name: np.zeros(len(table), bool) for name in typical}
    while True:  # until nothing changes, since a blank can hide an unknown level in its term
        estimate = estimator.estimate(table)
        estimated_table = table
        for flag in estimate.flags:
            name = next((n for n in typical if n.lower() == flag.column.lower()), None)
            if not name or flag.code not in _REPLACEABLE or _fallback(flag, rules) != "typical":
                continue
            new = flag.among(~replaced[name])
            if len(new.rows):
                replaced[name][new.rows] = True
                cells = pa.repeat(typical[name], len(new.rows))
                table = table.with_columns([replace_cells(table.column(name), new.rows, cells)])
                warnings = [*warnings, _substitution_warning(new, typical[name])]
        if table is estimated_table:
            warnings = [_unless_replaced(flag, replaced) for flag in warnings]
            return EstimatedParcels(estimator, table, estimate, warnings)


def coverage_flags(
    estimator: ParcelEstimator,
    parcels: Table,
    estimate: ValueEstimate,
    property_class: ClassPlan,
    rules: RollRules,
) -> list[Flag]:
    """Flag the parcels of a class that its model does not cover.

    Where the class names their codes, the office chose the model for them, so it is only a warning.
    """
    flags = estimator.flag_uncovered(parcels)
    if estimator.model.basis.coverage is None:  # a version 1 model knows only the codes that sold
        other_classes = [flag for flag in estimate.flags if flag.code is FlagCode.OTHER_CLASS]
        flags = [
            replace(f, severity=Severity.ERROR, code=FlagCode.NOT_COVERED) for f in other_classes
        ]
    if property_class.where:  # which says what the parcels are, even if the file has no class
        flags = [flag for flag in flags if flag.code is not FlagCode.COVERAGE_UNKNOWN]
    named = _columns_with_named_codes(property_class.where)
    file_names = estimator.file_names(parcels) if named else {}

    def is_chosen(flag: Flag) -> bool:
        is_named = name_key(file_names.get(flag.column, flag.column)) in named
        return flag.code in UNCOVERED_CODES and (rules.if_not_covered == "model" or is_named)

    if estimator.model.basis.coverage is None:  # the estimate has the warning already
        return [flag for flag in flags if not is_chosen(flag)]
    return [replace(f, severity=Severity.WARNING) if is_chosen(f) else f for f in flags]


def _columns_with_named_codes(where: str) -> set[str]:
    """Return the keys of the columns that a condition holds to a list of codes."""
    names = set()
    for part in split_conjunction(parse_expression(where or "1")):
        match part:
            case Call("=" | "in", (Name(name), *_)):
                names.add(name_key(name))
    return names


def _fallback(flag: Flag, rules: RollRules) -> Fallback:
    if flag.severity is Severity.MISSING:
        return rules.if_blank
    if flag.severity is Severity.ERROR and flag.code is FlagCode.UNKNOWN_LEVEL:
        return rules.if_unknown_level
    return "unvalued"


def _substitution_warning(flag: Flag, typical_cell: str) -> Flag:
    details = join_text(flag.row_messages(), f", so it is valued as if {typical_cell}")
    code = FlagCode.TYPICAL_SUBSTITUTED
    return Flag(Severity.WARNING, code, flag.rows, flag.message, typical_cell, details)


def _unless_replaced(flag: Flag, replaced: Mapping[str, BoolArray]) -> Flag:
    """Drop the warning of an unknown cell where that of its substitution says the same."""
    for name, mask in replaced.items():
        if flag.code is FlagCode.UNKNOWN_VALUE and name.lower() == flag.column.lower():
            return flag.among(~mask)
    return flag
