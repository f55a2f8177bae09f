"""Reading and writing specifications."""

import datetime as dt

import pytest

from appraisal.errors import AppraisalError
from appraisal.specification import Specification, read_specification, specification_from_dict
from tests.support.real_data import real_spec_path

MINIMAL = 'price = "p"\nterms = ["a"]\n'


def test_a_specification_survives_toml_and_json():
    spec = Specification(
        name='Año "1"',
        id=("map", "[lot no]"),
        price="p",
        valuation_date=dt.date(2025, 1, 1),
        constant=False,
        terms=("a", "category(b, base='O''Neil')"),
    )
    assert read_specification(spec.as_toml().encode("utf-8-sig")) == spec
    assert specification_from_dict(spec.as_dict()) == spec


@pytest.mark.parametrize("name", ["ames-9", "ames-market", "king-additive", "king-market"])
def test_real_specifications_are_written_back_with_the_same_meaning(name):
    spec = read_specification(real_spec_path(name).read_bytes())
    assert read_specification(spec.as_toml().encode()) == spec


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('terms = ["a"]', 'needs the key "price"'),
        ('price = "p"\nterms = []', "no terms"),
        (MINIMAL + 'kepe = "a > 1"', 'unknown key "kepe". Did you mean "keep"'),
        (MINIMAL + 'constant = "maybe"', "constant must be true or false"),
        (MINIMAL + "valuation_date = 2025", "a date like"),
        (MINIMAL + 'keep = "a >"', "Keep: .* ends too soon"),
        ('price = "p"\nterms = ["a", "b c"]', "Term 2: "),
        ('price = "p"\nterms = [1]', "terms must be a list of expressions"),
        (
            MINIMAL + '[[screens]]\nrule = "prices"\nlest = 5',
            "screens 1 prices lest: there is no such key",
        ),
        (MINIMAL + '[[screens]]\nrule = "prices"', "Give a lower limit"),
        (MINIMAL + '[time]\nmethod = "guess"', "time method: input should be"),
        ("price = p", "not valid TOML.*line 1"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_a_bad_specification_is_refused_with_its_cause(text, message):
    with pytest.raises(AppraisalError, match=message):
        read_specification(text.encode())


def test_decisions_survive_toml():
    spec = specification_from_dict(
        {
            "price": "p",
            "terms": ["a"],
            "edits": [{"edit": "recode", "column": "g", "levels": {"C +": "C"}}],
            "screens": [
                {"rule": "duplicates"},
                {"rule": "dates", "first": "2020-01-01", "reason": "Stale"},
                {"rule": "sales", "sales": [{"parcel": "01", "price": 5}]},
            ],
            "time": {"method": "factors", "factors": {"": {"2024-01": 1.05}}},
        }
    )
    assert read_specification(spec.as_toml().encode()) == spec
