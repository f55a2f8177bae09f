"""Property classes: suggesting them, and putting each row in exactly one."""

import numpy as np
import pandas as pd
import pytest

from appraisal import AppraisalError
from appraisal.classes import (
    ClassDefinition,
    assign_classes,
    check_classes,
    class_condition,
    class_screen,
    suggest_classes,
)
from appraisal.dictionary.applying import apply_dictionary
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.formula.evaluator import Evaluator
from appraisal.roll import ClassPlan, RollPlan
from appraisal.roll.records import classify_parcels
from appraisal.sales import SampleDefinition, screen_sales, suggest_screens
from appraisal.sales.class_screen import meets_condition
from appraisal.tables.column import Column
from appraisal.valuation.cells import table_from_columns
from tests.support.five_classes import described, make_county

REST = ClassDefinition(name="Other")


def file_of(uses, **columns):
    return described("parcels", pd.DataFrame({"property_class": uses, "n": 1, **columns}))


def names_of(file, classes):
    positions = assign_classes(Evaluator(file.applied), file.dictionary, classes)
    return [classes[position].name for position in positions]


def test_each_kind_of_property_is_suggested_as_a_class():
    file = file_of(["Single family", "Townhouse", "Condo", "Vacant lot", "Church", None] * 3)
    names = names_of(file, suggest_classes(file.applied, file.dictionary))
    assert names[:6] == ["Houses", "Houses", "Condominiums", "Vacant land", "Exempt", "Other"]


def test_a_file_with_no_class_column_is_one_class():
    file = described("parcels", pd.DataFrame({"parcel_id": ["a", "b"], "rooms": [4, 5]}))
    assert len(suggest_classes(file.applied, file.dictionary)) == 1


def test_a_code_with_a_quote_is_matched_as_text():
    file = file_of(["Owner's home", "Store"] * 3)
    classes = ClassDefinition(name="Homes", codes=("Owner's home",)), REST
    assert names_of(file, classes)[:2] == ["Homes", "Other"]


def test_a_condition_that_reads_a_blank_is_false():
    file = file_of(["Store"] * 3, rooms=[9, None, 2])
    classes = ClassDefinition(name="Large", where="rooms > 5"), REST
    assert names_of(file, classes) == ["Large", "Other", "Other"]


@pytest.mark.parametrize("seed", range(8))
def test_a_class_screen_keeps_just_the_rows_of_its_class_and_its_pool(seed):
    random = np.random.default_rng(seed)
    codes = ["House", "Condo", "Store", ""]
    file = file_of(random.choice(codes, 60), rooms=random.choice([1, 5, 9, np.nan], 60))
    classes = [
        ClassDefinition(
            name=name,
            codes=tuple(random.choice(codes, random.integers(1, 3), replace=False).tolist()),
            where=str(random.choice(["", "rooms > 3"])),
            pooled_with="A" if name == "C" else "",
        )
        for name in "ABC"
    ] + [REST]
    names = np.array(names_of(file, classes))
    for name, members in {"A": ["A", "C"], "B": ["B"], "Other": ["Other"]}.items():
        keep = class_screen(classes, name, file.dictionary).keep
        assert (meets_condition(Evaluator(file.applied), keep) == np.isin(names, members)).all()


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ([ClassDefinition(name="A", codes=("1",))], "must take all other"),
        ([ClassDefinition(name="A"), REST], "Choose some codes"),
        ([ClassDefinition(name="Other", codes=("1",)), REST], "same name"),
        ([ClassDefinition(name="A", codes=("1",), pooled_with="B"), REST], "Pool A"),
    ],
)
def test_classes_that_do_not_divide_the_parcels_are_refused(classes, message):
    with pytest.raises(AppraisalError, match=message):
        check_classes(classes)


def test_a_class_screen_takes_the_place_of_the_rule_against_other_classes():
    parcels, sales, _ = make_county()
    file = described("sales", sales.merge(parcels))
    mixed = ClassDefinition(name="Mixed", codes=("Single family", "Vacant land"))
    screens = (class_screen([mixed, REST], "Mixed", file.dictionary),)
    sample = SampleDefinition(price="sale_price", columns=file.dictionary.columns, screens=screens)
    suggestions = suggest_screens(screen_sales(file.table, sample), screens)
    assert "codes" not in {suggestion.screen.rule for suggestion in suggestions}


def test_a_class_of_zeros_has_the_same_rows_in_the_counts_the_sales_and_the_roll():
    area = ColumnDefinition(name="area", minimum=100)
    dictionary = DataDictionary((area,))
    table = table_from_columns(
        [Column("area", "number", np.array([0, 1, 500, 2000, np.nan]))], np.arange(2, 7)
    )
    classes = [
        ClassDefinition(name="Vacant", where="area = 0"),
        ClassDefinition(name="Small", where="area < 1000"),
        REST,
    ]
    expected = np.array([0, 2, 1, 2, 2])  # an area of 1 is unknown, and so not small
    evaluator = Evaluator(apply_dictionary(table, dictionary))
    assert assign_classes(evaluator, dictionary, classes).tolist() == expected.tolist()
    for position, definition in enumerate(classes):
        keep = class_screen(classes, definition.name, dictionary).keep
        assert (meets_condition(evaluator, keep) == (expected == position)).all()
    class_plans = tuple(ClassPlan(where=class_condition(c, dictionary)) for c in classes)
    in_roll, _ = classify_parcels(RollPlan(classes=class_plans, columns=(area,)), table)
    assert in_roll.tolist() == expected.tolist()
