"""What any release stored gives the same values in this one. Never edit a file to pass these."""

import json

import pandas as pd
import pytest

from appraisal.approaches.forms import calibrate
from appraisal.approaches.model_file import load_model
from appraisal.exports.layout import read_layout
from appraisal.specification import read_specification
from appraisal.tables.readers.files import read_table
from appraisal.tables.readers.settings_file import read_settings
from appraisal.valuation.values import value
from models_app.models import Dataset, Job, Output, Roll
from tests.stored import FORMS, SEAL, checksums, generations
from tests.support.backups import crawl_pages, export_checksums, restore, run_job_for

pytestmark = pytest.mark.parametrize("stored", generations(), ids=lambda folder: folder.name)


@pytest.mark.parametrize("form", FORMS)
def test_a_model_file_and_its_specification_give_the_same_values(stored, form):
    model = load_model((stored / f"{form}.json").read_bytes())
    spec = read_specification((stored / f"{form}.toml").read_bytes())
    assert spec == model.specification
    models = [model]
    if form != "market":  # whose fitting may improve
        models.append(calibrate(read_table(stored / "made-up-sales.csv"), spec).model)
    expected = pd.read_csv(stored / f"{form}-values.csv")
    for model in models:
        values = value(model, read_table(stored / "made-up-parcels.csv"))
        assert values.status.tolist() == expected.status.tolist()
        for name in ("value", "low", "high"):
            # Processors round the comparables' single-precision weights differently.
            near = pytest.approx(expected[name].fillna(0).tolist(), abs=form == "market", rel=0)
            assert values[name].fillna(0).tolist() == near


def test_a_layout_and_import_settings_still_open(stored):
    assert read_layout((stored / "layout.toml").read_bytes()).fields[1].width == 12
    assert read_settings((stored / "settings.toml").read_bytes()).types == {"grade": "text"}


def test_a_sealed_generation_has_not_been_edited(stored):
    assert not (stored / SEAL).exists() or (stored / SEAL).read_text() == checksums(stored)


def test_an_office_restores_with_the_same_exports_and_its_pages_open(stored, empty):
    restore((stored / "office.backup").read_bytes())
    assert export_checksums() == json.loads((stored / "exports.json").read_text())
    roll = Roll.objects.exclude(signed=None).get()
    check = run_job_for(
        Output(project=roll.project, roll=roll, kind=Job.Kind.VERIFY), Job.Kind.VERIFY
    )
    pages = crawl_pages()
    assert "agree to the dollar" in pages[check.get_absolute_url()]
    assert len(pages) > 40


def test_a_restored_dataset_has_exactly_its_confirmed_roles_and_a_full_dictionary(stored, empty):
    restore((stored / "office.backup").read_bytes())
    datasets = Dataset.objects.exclude(confirmed=None)
    assert datasets
    for dataset in datasets:
        assert dataset.dictionary.roles == dataset.roles
        assert len(dataset.dictionary.columns) == len(dataset.profile.columns)
