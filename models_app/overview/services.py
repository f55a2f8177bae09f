"""Where each of a project's classes stands, and what to do next in it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import Q
from django.urls import reverse

from appraisal import formatting
from appraisal.classes import ClassDefinition, assign_classes, class_condition
from appraisal.dictionary import PropertyKind
from appraisal.errors import AppraisalError
from appraisal.ratios import ClassResult
from appraisal.roll import ClassPlan
from appraisal.sales import ClassScreen, SelectionProblem
from models_app.classes.counts import ClassFiles
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.datasets.services.decisions import class_decisions
from models_app.modeling.models import Run, class_runs
from models_app.rolls.models.roll import Roll
from models_app.rolls.models.roll_class import RollClass
from models_app.rolls.services.class_plans import default_class_plan
from models_app.samples.services import ProjectSample, open_sample
from models_app.studies.services.summary import class_result
from models_app.studies.services.value_sources import held_out_source, roll_source

_MIN_SALES_FOR_MODEL = 30


class NextStep(NamedTuple):
    label: str
    url: str


@dataclass(frozen=True)
class ClassStatus:
    """One row of the table of classes. `roll` is the project's newest."""

    property_class: PropertyClass
    files: ClassFiles
    roll: Roll | None
    parcels: int | None
    in_roll: RollClass | None  # None if the roll has other classes

    @cached_property
    def sales(self) -> int | None:
        """The number of sales in its sample, less those of the classes pooled with it."""
        if self.files.sales is None:
            return None
        key = "sales in the class", [c.definition for c in self.property_class.project_classes]
        with open_sample(self.files.project, self.files.sales, self.property_class) as sample:
            return sample.cached(key, lambda: _count_own_sales(sample))

    @cached_property
    def plan(self) -> ClassPlan:
        """How a new roll would value it."""
        property_class = self.property_class
        if self.files.to_value:
            return default_class_plan(property_class, self.files.to_value)
        if property_class.stated:
            return ClassPlan(stated=property_class.stated)
        run = property_class.run or class_runs(property_class.modeled_in).last()
        return ClassPlan(model=run.pk if run else None)

    @cached_property
    def run(self) -> Run | None:
        return Run.objects.get(pk=self.plan.model) if self.plan.model else None

    @cached_property
    def ratios(self) -> ClassResult | None:
        """The study of its model's held-out values or, with no model, of the roll's values."""
        if self.run:
            return class_result(self.property_class, held_out_source(self.run))
        # Unscreened transfers, such as gifts for $1, would give figures that mean nothing.
        if self.roll and self.is_roll_current and self.sales and self._is_screened:
            return class_result(self.property_class, roll_source(self.roll))
        return None

    @property
    def shown_ratios(self) -> ClassResult | None:
        """Its study, unless that has too few sales for its figures to mean anything."""
        result = self.ratios
        return result if result and result.sale_count >= result.standard.min_sales else None

    @property
    def next_step(self) -> NextStep | None:
        if not (self.parcels or self.sales) and self.files.datasets:
            return None
        return self._step_to_an_approach() or self._step_in_the_roll()

    def _step_to_an_approach(self) -> NextStep | None:
        property_class = self.property_class.modeled_in
        if self.run and not self.is_roll_current and not self._is_fitted_to_class(self.run):
            url = property_class.url("build", query={"from": self.run.pk})
            return NextStep("Refit to the class", url)
        if self.property_class.has_approach or self.run:
            return None
        if self.sales is None:
            return NextStep("Upload the sales", property_class.url("data"))
        if class_runs(property_class).exists():  # but none is fit to use
            return NextStep("Improve its model", property_class.url("models"))
        is_thin = self.sales < _MIN_SALES_FOR_MODEL and property_class == self.property_class
        if is_thin or property_class.definition.kind is PropertyKind.EXEMPT:
            if self.is_roll_current and self.plan.stated:
                return None
            return NextStep("Choose an approach", self.property_class.url("approach"))
        if not self._is_screened:
            return NextStep("Screen the sales", property_class.url("screening"))
        return NextStep("Build a model", property_class.url("models"))

    @cached_property
    def _is_screened(self) -> bool:
        """Whether it has a rule of its own, or shares one on prices."""
        rules = class_decisions(self.property_class).filter(kind="screens")
        return rules.filter(Q(property_class__isnull=False) | Q(data__rule="prices")).exists()

    def _is_fitted_to_class(self, run: Run) -> bool:
        """Return whether the class has the codes and pooling that it had when the run was made."""
        screen = self.property_class.modeled_in.screen(run.dataset.dictionary)
        fitted = [s.keep for s in run.specification.screens if isinstance(s, ClassScreen)]
        return screen is None or fitted == [screen.keep]

    @property
    def is_roll_current(self) -> bool:
        """Whether the newest roll values it as a new one would."""
        if not (self.roll and self.in_roll) or self.roll.dataset != self.files.to_value:
            return False
        return _approach_of(self.in_roll.plan) == _approach_of(self.plan)

    def _step_in_the_roll(self) -> NextStep:
        project_id, roll = self.files.project.pk, self.roll
        if self.files.to_value is None:
            return NextStep("Upload the parcels", reverse("data", args=[project_id]))
        if not (roll and self.in_roll and self.is_roll_current):
            return NextStep("Value the parcels", reverse("values", args=[project_id]))
        if roll.signed:
            return NextStep("Export", reverse("export", args=[project_id], query={"roll": roll.pk}))
        counts = self.in_roll.totals.counts
        if to_review := counts["review"] + counts["unvalued"]:
            label = f"Review {formatting.pluralize(to_review, 'parcel')}"
            query = {"part": self.in_roll.index}
            return NextStep(label, reverse("roll", args=[project_id, roll.pk], query=query))
        return NextStep("Sign the roll", reverse("sign_off", args=[project_id, roll.pk]))


def _count_own_sales(sample: ProjectSample) -> int:
    property_class = sample.property_class
    try:
        sales = sample.unadjusted_sales
    except AppraisalError as error:
        if error.code is SelectionProblem.NO_SALES:
            return 0
        raise AppraisalError(
            f"The sales of {property_class} cannot be screened. {error}"
        ) from error
    if not property_class.pooled_classes:
        return len(sales)
    classes = property_class.project_classes
    definitions = [other.definition for other in classes]
    positions = assign_classes(sales.evaluator(), sales.dictionary, definitions)
    return int(np.count_nonzero(positions == classes.index(property_class)))


def _approach_of(plan: ClassPlan) -> object:
    stated = plan.stated and (plan.stated.source, plan.stated.factor, plan.stated.nodes())
    return plan.model, stated, plan.land_model, plan.land_share


def class_statuses(files: ClassFiles, roll: Roll | None) -> list[ClassStatus]:
    """Return a row for each class. Raises AppraisalError if a file cannot be divided into them."""
    classes = project_classes(files.project)
    definitions = [property_class.definition for property_class in classes]
    in_roll = _match_roll_classes(definitions, roll)
    counts = [count.parcels for count in files.count(definitions)]
    if roll and files.parcels is None and roll.dataset == files.sales:
        counts = [sum(each.totals.counts.values()) if each else None for each in in_roll]
    return [
        ClassStatus(property_class, files, roll, count, roll_class)
        for property_class, count, roll_class in zip(classes, counts, in_roll, strict=True)
    ]


def _match_roll_classes(
    definitions: list[ClassDefinition], roll: Roll | None
) -> list[RollClass | None]:
    """Return each class's part of a roll, or all None if the roll had other classes."""
    if roll:
        with suppress(AppraisalError):  # its parcels file has no class codes
            conditions = [class_condition(d, roll.dataset.dictionary) for d in definitions]
            if conditions == [class_plan.where for class_plan in roll.plan.classes]:
                return list(roll.classes)
    return [None] * len(definitions)
