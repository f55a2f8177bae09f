"""What a term would do, before any fit."""

from dataclasses import dataclass, replace

import numpy as np

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.formula.flags import flagged, refuse_faults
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
    refuse_faults(reading.flags, sales.table.row_numbers)
    blank = flagged(reading.flags, len(sales.table), "blank")
    if blank.all():
        raise AppraisalError(f"{reading.flags[0].cause} in every sale.")
    term = learn_term(text, reading.among(~blank))
    if term.base is not None:
        description = (
            f"{formatting.count(len(term.levels), 'level')}, base {term.level_names[term.base]}"
        )
    elif term.levels:
        description = formatting.count(len(term.levels), "rate")
    elif term.binary:
        description = f"true for {formatting.count(term.sales[0], 'sale')}"
    else:
        description = f"{formatting.figure(term.least)} to {formatting.figure(term.most)}"
    why = formatting.listing([flag.cause for flag in reading.flags if flag.kind == "blank"])
    return TermPreview(description, int(np.sum(blank)), why)
