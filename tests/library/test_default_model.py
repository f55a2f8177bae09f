"""The columns that a model uses when nobody chooses them."""

import numpy as np
import pytest

from appraisal.approaches.characteristics import ColumnObjection, candidate_columns
from appraisal.approaches.market.defaults import default_market_specification
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.errors import AppraisalError
from appraisal.preparation.edits import ComputedColumn
from appraisal.sales.sample import SampleDefinition
from appraisal.sales.selection import select_sales
from appraisal.tables.frames import as_table
from tests.support.market import TERMS, town

SALES = town(400).drop(columns="true").rename(columns={"lot": "lot_area"})
NOISE = np.random.default_rng(0).lognormal(0, 0.25, 400)


def select(frame, edits=(), meanings=None):
    """Return the sales and their sample, under the suggested dictionary with some changes."""
    table = as_table(frame)
    dictionary = suggest_dictionary(table)
    changes = [dictionary[name].with_meaning(meaning) for name, meaning in (meanings or {}).items()]
    columns = dictionary.updated(changes).columns
    sample = SampleDefinition(id=("pid",), price="price", date="sold", columns=columns, edits=edits)
    return select_sales(table, sample), sample


def objections(frame, **options):
    sales, sample = select(frame, **options)
    candidates = candidate_columns(sales, sample.dictionary, sample.edits)
    return {candidate.column: candidate.objection for candidate in candidates}


def test_the_default_model_has_the_characteristics_and_the_location():
    spec = default_market_specification(*select(SALES))
    assert (spec.form, spec.terms) == ("market", ("living_area", "lot_area", *TERMS[2:]))
    assert (spec.latitude, spec.longitude, spec.neighborhood) == ("lat", "lon", "nbhd")


def test_a_file_with_no_characteristics_has_no_default_model():
    with pytest.raises(AppraisalError, match="Join two files"):
        default_market_specification(*select(SALES[["pid", "sold", "price"]]))


@pytest.mark.parametrize(
    ("name", "cells", "objection"),
    [
        ("OBJECTID", range(400), ColumnObjection.ID),
        ("Street Number", np.arange(400) * 7 % 311, ColumnObjection.ID),
        ("Deed Type", np.resize(["WD", "QC"], 400), ColumnObjection.SALE_FACT),
        ("Total Assessed", (SALES.price * NOISE).round(-2), ColumnObjection.PRIOR_VALUE),
        ("Taxes", (SALES.price * NOISE / 50).round(), ColumnObjection.MONEY),
        ("rate", SALES.price / SALES.living_area, ColumnObjection.FROM_PRICE),
        ("heating", "Gas", ColumnObjection.CONSTANT),
        ("sewer", ["Septic"] * 2 + ["Public"] * 398, ColumnObjection.NEARLY_CONSTANT),
        ("builder", [f"Firm {n // 2}" for n in range(400)], ColumnObjection.TOO_MANY_LEVELS),
        ("design", SALES["style"].str[0] + "-1", ColumnObjection.REPEAT),
        ("waterfront", np.arange(400) % 50 == 0, ColumnObjection.NONE),
        ("Property Class", ["Store"] * 2 + ["House"] * 398, ColumnObjection.NONE),
    ],
)
def test_a_column_is_left_out_for_its_own_reason(name, cells, objection):
    assert objections(SALES.assign(**{name: cells}))[name] is objection


def test_a_lot_size_in_two_units_is_used_once():
    found = objections(SALES.assign(acres=(SALES.lot_area / 43_560).round(3)))
    assert {found["lot_area"], found["acres"]} == {ColumnObjection.NONE, ColumnObjection.REPEAT}


def test_the_dictionary_overrules_a_columns_name():
    assert objections(SALES, meanings={"style": Meaning.SALE_FACT})["style"]


def test_a_column_computed_from_money_is_left_out():
    edits = (
        ComputedColumn(column="root", expression="sqrt(price)"),
        ComputedColumn(column="tier", expression="assessed / living_area"),
    )
    found = objections(SALES.assign(assessed=(SALES.price * NOISE).round(-2)), edits=edits)
    assert found["root"] is ColumnObjection.FROM_PRICE
    assert found["tier"] is ColumnObjection.PRIOR_VALUE
