"""Save the classes, rules, runs and approaches that the library's steps choose."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from appraisal.approaches import Calibration
from appraisal.automatic import (
    ClassChoice,
    EarlierScreens,
    unscreened_sample,
    with_shared_screens,
)
from appraisal.progress import Progress
from appraisal.roll import RollRules
from appraisal.sales import CodesScreen, SampleDefinition, Screen
from appraisal.specification import Specification
from appraisal.tables import Table
from models_app.automatic.models import AutomaticValuation
from models_app.classes.services import choose_approach, set_class_rules
from models_app.core.models.property_class import PropertyClass
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision
from models_app.datasets.services.decisions import active_decisions, add_decision
from models_app.jobs.fan_out import FanOut
from models_app.modeling.models import Run, class_runs
from models_app.modeling.tasks import calibrate_run


def _screens(decisions: QuerySet[Decision], in_force: bool) -> tuple[Screen, ...]:
    """Return the rules that are in force, or else those that were undone."""
    return tuple(d.step for d in decisions.filter(kind="screens", undone__isnull=in_force))


def decide_shared_screens(
    valuation: AutomaticValuation, sales: Dataset, table: Table, date: dt.date | None
) -> SampleDefinition:
    """Add the suggested rules for every class, and return the sample that they all start from."""
    project = valuation.project
    shared = project.decisions.filter(property_class=None)
    edits = tuple(decision.step for decision in active_decisions(project).filter(kind="edits"))
    before = _screens(shared, in_force=True)
    sample = replace(unscreened_sample(sales.dictionary, date), edits=edits, screens=before)
    # A subject that one class has its own rule on is left to each class.
    others = project.decisions.filter(kind="screens").exclude(property_class=None, undone=None)
    sample = with_shared_screens(table, sample, [decision.step for decision in others])
    with transaction.atomic():
        for screen in sample.screens[len(before) :]:
            is_validity = isinstance(screen, CodesScreen)
            add_decision(project, screen, valuation.author, from_roles=is_validity, shared=True)
    return sample


def _settings(property_class: PropertyClass) -> dict[str, Any]:
    """Return all that shows whether someone has worked on how a class is valued."""
    return {
        "run": property_class.run_id,
        "stated": property_class.stated_data,
        "land": [property_class.land_run_id, property_class.land_share],
        "rules": property_class.rules_data,
        "runs": class_runs(property_class).count(),
    }


def is_settled(valuation: AutomaticValuation, property_class: PropertyClass) -> bool:
    """Return whether a person has modeled a class or chosen its approach, or its partner's."""
    if property_class.modeled_in != property_class and is_settled(
        valuation, property_class.modeled_in
    ):
        return True
    settings = _settings(property_class)
    if automatic := valuation.class_settings.get(str(property_class.pk)):
        return any(settings[key] != automatic[key] for key in ("run", "stated", "land", "runs"))
    return property_class.has_approach or bool(settings["runs"])


def earlier_screens(
    valuation: AutomaticValuation, classes: Iterable[PropertyClass]
) -> dict[str, EarlierScreens]:
    """Return each class's own rules. Rules are suggested for a class only once."""
    shared = valuation.project.decisions.filter(property_class=None)
    declined_for_all = _screens(shared, in_force=False)
    return {
        each.name: EarlierScreens(
            in_force=_screens(each.decisions.all(), in_force=True),
            declined=(*_screens(each.decisions.all(), in_force=False), *declined_for_all),
            is_final=str(each.pk) in valuation.class_settings or is_settled(valuation, each),
        )
        for each in classes
    }


class RunFitter:
    """Calibrates each specification as an unsaved run, unless a finished run has it already."""

    def __init__(self, sales: Dataset, progress: Progress, fan_out: FanOut) -> None:
        self.sales = sales
        self.progress = progress
        self.fan_out = fan_out
        self._runs: list[tuple[Calibration, Run]] = []

    def __call__(self, table: Table, spec: Specification) -> Calibration:
        spec = spec.with_dictionary_for(table)
        finished = self.sales.runs.exclude(number=None).defer("results_data")
        run = next((run for run in finished if run.specification == spec), None)
        if run is None:
            run = Run(project=self.sales.project, dataset=self.sales)
            run.specification_data = spec.as_dict()
            calibrate_run(run, self.progress, self.fan_out)
        calibration = Calibration(run.model, run.results, run.sales())
        self._runs.append((calibration, run))
        return calibration

    def run_of(self, calibration: Calibration | None) -> Run | None:
        return next((run for other, run in self._runs if other is calibration), None)

    def close(self) -> None:
        """Delete the files of the runs that were not saved."""
        for _, run in self._runs:
            if run.pk is None:
                for file in run.files():
                    file.delete(save=False)


def save_choice(
    valuation: AutomaticValuation,
    property_class: PropertyClass,
    choice: ClassChoice,
    run: Run | None,
    rules: RollRules,
) -> None:
    """Save a class's own rules, its run and its approach. A class comes after its partner."""
    user, sample = valuation.author, choice.model.sample
    if not choice.definition.pooled_with:
        for screen in sample.own_screens if sample is not None else ():
            add_decision(valuation.project, screen, user, False, property_class, shared=False)
        # A roll takes a class's latest run if it has no approach, so a poor one is then not kept.
        if run and run.pk is None and (choice.is_modeled or choice.stated):
            run.property_class, run.author = property_class, user
            run.complete()
    choose_approach(property_class, run if choice.is_modeled else choice.stated, user)
    earlier = valuation.class_settings.get(str(property_class.pk), {})
    has_own_rules = property_class.rules_data != earlier.get("rules")
    if not has_own_rules:
        set_class_rules(property_class, choice.own_rules(rules), user)
    settings = _settings(property_class)
    valuation.class_settings[str(property_class.pk)] = settings | (
        {"rules": earlier.get("rules")} if has_own_rules else {}
    )
    valuation.save(update_fields=["class_settings"])
