import numpy as np
import pytest

from appraisal.approaches.model_file import dump_model, load_model
from appraisal.errors import AppraisalError
from appraisal.preparation.edits import median_fill
from appraisal.serialization import to_data
from appraisal.tables.frames import as_table
from appraisal.valuation.values import value
from tests.support.tables import fit, houses, make_specification, table

RAW = table(
    'pid,sold,price,beds,grade\n01,2020-01-01,"1,000",33,C +\n'
    '01,2021-01-01,"2,000",33,c +\n02,2021-01-01,5,,B\n'
)
RECODE = {"edit": "recode", "column": "grade", "levels": {"C +": "3.5", "B": "4"}}
FILL = {"edit": "fill", "column": "beds", "value": "2"}
COMPUTE = {"edit": "compute", "column": "score", "expression": "grade * beds"}


def edited(name, *edits):
    return (
        make_specification(edits=list(edits))
        .read_transfers(RAW)
        .table.column(name)
        .clean_text.to_pylist()
    )


def corrected(column, old, new, parcel="01"):
    edit = {"edit": "correct", "parcel": parcel, "column": column, "old": old, "new": new}
    return edited(column, edit)


@pytest.mark.parametrize(
    ("column", "old", "new", "expected"),
    [
        ("beds", "33", "3", ["3", "3", None]),
        ("price", "2000", "$2,500", ["1000", "2500", "5"]),
        ("beds", "4", "3", ["33", "33", None]),
    ],
)
def test_a_correction_changes_only_cells_that_have_the_old_value(column, old, new, expected):
    assert corrected(column, old, new) == expected


def test_a_correction_finds_its_parcel_without_leading_zeros():
    assert corrected("beds", "33", "3", parcel="1") == ["3", "3", None]


def test_an_edit_leaves_the_original_table_unchanged():
    corrected("beds", "33", "3")
    assert RAW.column("beds").values[0] == 33


@pytest.mark.parametrize("edits", [(RECODE, FILL, COMPUTE), (COMPUTE, RECODE, FILL)])
def test_a_column_is_computed_after_the_edits_to_its_inputs(edits):
    assert edited("score", *edits) == ["115.5", "115.5", "8"]


def test_a_computed_column_can_be_text():
    edit = COMPUTE | {"expression": "if(beds > 5, 'Big', 'Small')"}
    assert edited("score", edit) == ["Big", "Big", None]


def test_a_computed_cell_that_fails_is_an_error_not_a_blank():
    edit = {"edit": "compute", "column": "x", "expression": "ln(grade - 1)"}
    with pytest.raises(AppraisalError, match=r"Row 1: \"#ln\(grade - 1\) cannot be calculated"):
        fit(houses(), "x", edits=[edit])


@pytest.fixture(scope="module")
def sales():
    frame = houses()
    frame.loc[:3, "lot"] = np.nan
    return frame


@pytest.fixture(scope="module")
def parcels():
    frame = houses(200, seed=3).drop(columns=["price", "sold"])
    frame.loc[:1, "lot"] = np.nan
    return frame


@pytest.fixture(scope="module")
def model(sales):
    edits = [
        to_data(median_fill(as_table(sales), "lot", "nbhd")),
        {"edit": "recode", "column": "nbhd", "levels": {"East": "South"}},
        {"edit": "compute", "column": "worn", "expression": "lot * age(built)"},
        {"edit": "compute", "column": "unneeded", "expression": "price / area"},
    ]
    return load_model(dump_model(fit(sales, "area", "worn", "category(nbhd)", edits=edits).model))


def test_replayed_edits_give_the_same_values_as_edits_made_in_the_files(sales, parcels, model):
    medians = sales.groupby("nbhd").lot.median()

    def edit_with_pandas(frame):
        lot = frame.lot.fillna(frame.nbhd.map(medians))
        return frame.assign(lot=lot, nbhd=frame.nbhd.replace("East", "South"))

    plain = fit(edit_with_pandas(sales), "area", "lot * age(built)", "category(nbhd)").model
    assert value(model, parcels).value.equals(value(plain, edit_with_pandas(parcels)).value)


def test_a_parcel_valued_on_a_filled_number_says_so(parcels, model):
    reason = value(model, parcels).reason[0]
    assert reason == "lot is blank and was filled with the median for its nbhd"


def test_parcels_must_have_the_inputs_of_a_computed_column(parcels, model):
    with pytest.raises(AppraisalError, match='needs "lot"'):
        value(model, parcels.drop(columns="lot"))
