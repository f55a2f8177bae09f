"""What a term would do, before any fit."""

from dataclasses import dataclass, replace

import numpy as np

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.formula.flags import (
    Severity,
    flagged,
    raise_for_errors,
)
from appraisal.formula.lags import lags_in, with_lags
from appraisal.formula.terms import learn_term, parse_term, read_term
from appraisal.sales.selection import Selection


@dataclass(frozen=True)
class TermPreview:
    description: str
    blanks: int  # the sales that the term would leave out
    why: str


def preview_term(sales: Selection, text: str) -> TermPreview:
    """Raises the refusal that a fit would."""
    shape, every = parse_term(text), sales.transfers
    lagged = replace(every, table=with_lags(every.table, shape.nodes, every.date_node))
    sales = (
        replace(sales, transfers=lagged).take(np.arange(len(sales)))
        if lags_in(shape.nodes)
        else sales
    )
    reading = read_term(shape, sales.scope())
    raise_for_errors(reading.flags, sales.table.row_numbers)
    blank = flagged(reading.flags, len(sales.table), Severity.MISSING)
    if blank.all():
        raise AppraisalError(f"{reading.flags[0].message} in every sale.")
    term = learn_term(text, reading.among(~blank))
    if term.base is not None:
        description = (
            f"{formatting.pluralize(len(term.levels), 'level')}, base {term.level_names[term.base]}"
        )
    elif term.levels:
        description = formatting.pluralize(len(term.levels), "rate")
    elif term.binary:
        description = f"true for {formatting.pluralize(term.sales[0], 'sale')}"
    else:
        description = f"{formatting.quantity(term.least)} to {formatting.quantity(term.most)}"
    why = formatting.comma_list(
        [flag.message for flag in reading.flags if flag.severity is Severity.MISSING]
    )
    return TermPreview(description, int(np.sum(blank)), why)
