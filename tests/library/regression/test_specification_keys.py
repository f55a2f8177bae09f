"""A specification keeps its documented keys, whatever its fields are named."""

import tomllib
from dataclasses import replace

import pytest

import appraisal

RELEASED_TOML = """
format_version = 1
name = ""
form = "market"
price = "p"
neighbourhood = "zone"
terms = ["zone", { term = "area", least = 1.0, most = 2.0 }]
screens = [{ rule = "prices", least = 10.0, most = 20.0 }]
"""


@pytest.mark.parametrize("key", ["neighborhood", "neighbourhood"])
def test_a_specification_takes_either_spelling_of_neighborhood(key):
    spec = appraisal.Specification(price="p", terms=("zone", "area"), **{key: "zone"})
    assert spec.neighborhood == "zone"
    assert replace(spec, **{key: "area"}).neighborhood == "area"
    assert replace(spec, name="Another").neighborhood == "zone"


@pytest.mark.parametrize("key", ["neighborhood", "neighbourhood"])
def test_a_specification_is_written_with_its_released_keys(key):
    spec = appraisal.read_specification(RELEASED_TOML.replace("neighbourhood", key).encode())
    assert tomllib.loads(spec.as_toml()) == tomllib.loads(RELEASED_TOML) | {"format_version": 2}
