"""Test each class of a revaluation against its own ranges, as the Ratios step does."""

from collections.abc import Mapping
from typing import Any

from appraisal.ratios import FAILS, MEETS, ClassResult, check_intervals
from models_app.datasets.models.dataset import Dataset
from models_app.modeling.models import Run
from models_app.rolls.models.roll import Roll
from models_app.studies.services.study import StudyChoices
from models_app.studies.services.study_classes import StudyClass, refitted_classes
from models_app.studies.services.study_files import StudyFiles
from models_app.studies.services.summary import class_studies, study_result
from models_app.studies.services.value_sources import held_out_source, in_sample_source, roll_source


def check_models(source: Roll, runs: Mapping[int, Run]) -> list[dict[str, Any]]:
    """Test each class that has a model, held out. `runs` are by the ids of those they replace."""
    checks = []
    for study_class in refitted_classes(source, runs):
        run = study_class.run
        assert run is not None
        held_out = bool(run.results.cross_validated)
        result = study_result(study_class, (held_out_source if held_out else in_sample_source)(run))
        # A class is pooled because it has few sales, so only a clear failure counts against it.
        is_pooled = run.property_class != study_class.property_class
        passed = result.verdict.word != FAILS if is_pooled else result.verdict.word == MEETS
        facts = {"run": run.pk, "model": run.full_title, "held_out": held_out, "passed": passed}
        checks.append(facts | _figures(study_class, result))
    return checks


def check_other_classes(roll: Roll, sales: Dataset | None) -> list[dict[str, Any]]:
    """Test each class with no model. One with too few sales, such as exempt land, passes."""
    checks = []
    with StudyFiles() as files:
        choices = StudyChoices(values=roll_source(roll), sales_file=sales)
        for study in class_studies(roll.project, choices, files):
            plan = study.study_class.plan
            if plan and plan.stated:
                result = study.result
                passed = result.verdict.word != FAILS
                approach = plan.stated.describe()
                facts = {"run": None, "model": approach, "held_out": False, "passed": passed}
                checks.append(facts | _figures(study.study_class, result))
    return checks


def _figures(study_class: StudyClass, result: ClassResult) -> dict[str, Any]:
    ranges = check_intervals(result.estimates, result.standard) if result.estimates else []
    return {
        "class": study_class.name,
        "sales": result.sale_count,
        "verdict": result.verdict.word.lower(),
        "standings": [
            {"name": c.name, "figure": c.estimate, "range": c.range, "verdict": c.verdict}
            for c in ranges
        ],
    }
