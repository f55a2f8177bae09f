"""Preview a term in the model builder, without fitting it."""

from dataclasses import dataclass, replace

import numpy as np

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.formula.flags import FlagCode, Severity, flagged, raise_for_errors
from appraisal.formula.lags import add_lag_columns, lags_in
from appraisal.formula.terms import ModelTerm, build_term, evaluate_term, parse_term
from appraisal.sales.selection import SelectedSales


@dataclass(frozen=True)
class TermPreview:
    """A term's levels or range, and the sales that it would leave out."""

    description: str
    excluded_count: int  # how many sales it would leave out
    reasons: str
    codes: frozenset[FlagCode]  # the same reasons, for logic to read


def preview_term(sales: SelectedSales, text: str) -> TermPreview:
    """Return a preview of the term, or raise the error that a fit would."""
    parsed = parse_term(text)
    if lags_in(parsed.nodes):
        table = add_lag_columns(sales.transfers.table, parsed.nodes, sales.transfers.date_node)
        sales = replace(sales, transfers=replace(sales.transfers, table=table))
        sales = sales.take(np.arange(len(sales)))  # so that its own table gets the new columns
    values = evaluate_term(parsed, sales.evaluator())
    raise_for_errors(values.flags, sales.table.row_numbers)
    flags = [flag for flag in values.flags if flag.severity is Severity.MISSING]
    missing = flagged(flags, len(sales), Severity.MISSING)
    if missing.all():
        raise AppraisalError(f"{values.flags[0].message} in every sale.", values.flags[0].code)
    description = _describe(build_term(text, values.subset(~missing)))
    reasons = formatting.comma_list([flag.message for flag in flags])
    codes = frozenset(flag.code for flag in flags)
    return TermPreview(description, int(missing.sum()), reasons, codes)


def _describe(term: ModelTerm) -> str:
    if term.base is not None:
        base = term.level_names[term.base]
        return f"{formatting.pluralize(len(term.levels), 'level')}, base {base}"
    if term.levels:
        return formatting.pluralize(len(term.levels), "rate")
    if term.is_binary:
        return f"true for {formatting.pluralize(term.sale_counts[0], 'sale')}"
    return f"{formatting.quantity(term.minimum)} to {formatting.quantity(term.maximum)}"
