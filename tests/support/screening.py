"""Samples that take every default, as a user who accepts all suggestions would."""

import numpy as np

from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.formula.syntax import quote_column
from appraisal.sales.sample import SampleDefinition, screen_sales
from appraisal.sales.suggestions import suggest_screens
from appraisal.tables.frames import as_table


def default_sample(table, *screens):
    dictionary = suggest_dictionary(table)
    roles = dictionary.roles
    return SampleDefinition(
        id=roles.id_expressions,
        price=quote_column(roles.price),
        date=roles.date_expression,
        columns=dictionary.columns,
        screens=screens,
    )


def apply_all(sales):
    """Return each suggested screen, with the positions that it excludes once all are applied."""
    table = as_table(sales)
    suggestions = suggest_screens(screen_sales(table, default_sample(table)), ())
    screens = [suggestion.screen for suggestion in suggestions]
    excluded_by = screen_sales(table, default_sample(table, *screens)).excluded_by
    rows = [np.flatnonzero(excluded_by == index).tolist() for index in range(len(screens))]
    assert rows == [suggestion.rows.tolist() for suggestion in suggestions]
    return dict(zip(screens, rows, strict=True))


def left_out_by_suggestions(sales):
    """Return the positions that each kind of suggested screen excludes."""
    left_out = {}
    for screen, rows in apply_all(sales).items():
        left_out[screen.rule] = sorted(left_out.get(screen.rule, []) + rows)
    return left_out
