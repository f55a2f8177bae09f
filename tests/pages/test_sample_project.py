"""The sample county, as a project with classes."""

import numpy as np
import pytest

from appraisal.sample_county import make_county
from appraisal.serialization import to_data
from models_app.models import Project, Roll
from models_app.rolls.services.class_plans import plan_from_classes
from models_app.rolls.tasks import value_roll
from models_app.samples.services import open_sample


@pytest.fixture
def project(office):
    office.post("/projects/sample/")
    office.run_jobs()
    return Project.objects.get(is_sample=True)


def test_every_class_is_valued_near_its_true_values_with_no_further_choices(project):
    parcels = project.datasets.get(kind="parcels")
    plan = plan_from_classes(project, parcels)
    roll = Roll(project=project, dataset=parcels, plan_data=to_data(plan))
    value_roll(roll, [], lambda fraction, step: None)
    entries = roll.final_values("parcel_class", "value", "prior").to_pandas()
    entries["ratio"] = entries["value"] / make_county().true_values
    by_class = {plan.class_name(index): rows for index, rows in entries.groupby("parcel_class")}
    assert list(by_class) == ["Houses", "Condominiums", "Vacant land", "Commercial", "Exempt"]
    for name in ("Houses", "Condominiums", "Vacant land"):
        assert by_class[name]["ratio"].median() == pytest.approx(1, abs=0.05), name
        assert by_class[name]["ratio"].std() < 0.1, name
    for name in ("Commercial", "Exempt"):
        assert np.array_equal(by_class[name]["value"], by_class[name]["prior"])


def test_each_model_was_fitted_on_its_classs_sample_as_the_project_has_it(project):
    for run in project.runs.all():
        with open_sample(project, run.dataset, run.property_class) as sample:
            definition = sample.definition
        assert (run.specification.screens, run.specification.time) == (
            definition.screens,
            definition.time,
        )
