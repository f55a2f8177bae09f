"""Programs that were written for release 0.1.0 keep working, although fields were renamed."""

import tomllib
from dataclasses import fields, is_dataclass, replace

import pytest

import appraisal
from appraisal.approaches import results
from appraisal.diagnostics.finding import ModelFinding
from appraisal.diagnostics.residuals import StabilityRefit
from appraisal.serialization import stored_fields

RESULT_CLASSES = [
    cls
    for cls in vars(results).values()
    if is_dataclass(cls) and cls.__module__ == results.__name__
]
RELEASED_TOML = """
format_version = 1
name = ""
form = "market"
price = "p"
neighbourhood = "zone"
terms = ["zone", { term = "area", least = 1.0, most = 2.0 }]
screens = [{ rule = "prices", least = 10.0, most = 20.0 }]
"""


@pytest.mark.parametrize("cls", [*RESULT_CLASSES, ModelFinding, StabilityRefit])
def test_every_json_key_of_a_result_is_an_attribute(cls):
    result = cls(**{field.name: object() for field in fields(cls)})
    for key, value in stored_fields(result).items():
        assert getattr(result, key) is value


@pytest.mark.parametrize("key", ["neighborhood", "neighbourhood"])
def test_a_specification_takes_either_spelling_of_neighborhood(key):
    spec = appraisal.Specification(price="p", terms=("zone", "area"), **{key: "zone"})
    assert spec.neighborhood == spec.neighbourhood == "zone"
    assert replace(spec, **{key: "area"}).neighborhood == "area"
    assert replace(spec, name="Another").neighborhood == "zone"


@pytest.mark.parametrize("key", ["neighborhood", "neighbourhood"])
def test_a_specification_is_written_with_its_released_keys(key):
    spec = appraisal.read_specification(RELEASED_TOML.replace("neighbourhood", key).encode())
    assert tomllib.loads(spec.as_toml()) == tomllib.loads(RELEASED_TOML)
