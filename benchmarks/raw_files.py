"""Every raw public sales file, with the defaults alone; and the time to suggest a dictionary."""

from dataclasses import replace

from appraisal import AppraisalError, ReadOptions, calibrate, read_table
from appraisal.approaches import candidate_columns, default_market_specification
from appraisal.dictionary import suggest_dictionary
from appraisal.formula import quote_column
from appraisal.preparation import join_tables, joined_dictionary, suggest_join
from appraisal.sales import (
    CodesScreen,
    SampleDefinition,
    screen_sales,
    select_screened,
    suggest_screens,
    suggest_valid_codes,
)
from benchmarks.measure import heading, row
from tests.support.raw_files import RAW_FILES, ROLES, roles_of
from tests.support.real_data import real_data_path


def read_described(file):
    """The file, joined to its parcels if it needs them, and its suggested dictionary."""
    table = read_table(real_data_path(file.path), ReadOptions(**file.settings))
    dictionary = suggest_dictionary(table)
    if not file.joined_to:
        return table, dictionary
    other = read_table(real_data_path(file.joined_to))
    other_dictionary = suggest_dictionary(other)
    plan = suggest_join(table, other, dictionary, other_dictionary)
    table = join_tables(table, other, "parcels", plan, other_dictionary)
    known = joined_dictionary(table, dictionary, other_dictionary, "parcels")
    return table, suggest_dictionary(table, known)


def default_sample(table, dictionary):
    """The sample that accepting the dictionary and every suggested rule gives."""
    roles = dictionary.roles
    sample = SampleDefinition(
        id=roles.id_expressions,
        price=quote_column(roles.price),
        date=roles.date_expression,
        columns=dictionary.without_doubts().columns,
    )
    if roles.validity and (valid := suggest_valid_codes(table, dictionary, roles.validity)):
        sample = replace(sample, screens=(CodesScreen(column=roles.validity, valid=valid),))
    suggestions = suggest_screens(screen_sales(table, sample), sample.screens)
    return replace(sample, screens=(*sample.screens, *(item.screen for item in suggestions)))


def held_out_cod(table, sample):
    try:
        sales = select_screened(screen_sales(table, sample), sample)
        results = calibrate(table, default_market_specification(sales, sample)).results
    except AppraisalError:
        return "no model"
    return f"{results.cross_validated.ratios.cod:.1f}"


def main(folder):
    heading("File", "Wrong roles", "Wrongly used", "Rows", "Sales kept", "COD", "With outliers")
    for file in RAW_FILES:
        table, dictionary = read_described(file)
        roles = roles_of(dictionary)
        wrong = [role for role in ROLES if roles[role] not in file.accepted[role]]
        sample = default_sample(table, dictionary)
        sales = select_screened(screen_sales(table, sample), sample)
        used = [c.column for c in candidate_columns(sales, dictionary, ()) if not c.objection]
        misused = [name for name in used if not file.is_characteristic(name)]
        untrimmed = replace(
            sample, screens=tuple(s for s in sample.screens if s.rule != "outliers")
        )
        cods = held_out_cod(table, sample), held_out_cod(table, untrimmed)
        counts = f"{len(table):,}", f"{len(sales):,}"
        row(file.title, ", ".join(wrong), ", ".join(misused), *counts, *cods)
