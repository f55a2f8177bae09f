"""The record of a roll: its plan, its totals, its files and its signature."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import pyarrow as pa
from django.conf import settings
from django.db import models
from django.db.models.fields.files import FieldFile
from django.urls import reverse

from appraisal.cache import cached
from appraisal.dictionary import DataDictionary
from appraisal.errors import AppraisalError
from appraisal.roll import (
    CHANGE_SCHEMA,
    NO_CLASS,
    ClassMove,
    ClassPlan,
    IdKind,
    Ledger,
    LedgerEntry,
    OpenRoll,
    RollEstimator,
    RollPlan,
    find_large_moves,
    ledger_totals,
)
from appraisal.serialization import from_data
from appraisal.tables import natural_sort_key
from appraisal.valuation import ValuationTotals
from models_app.core.models.audit_event import AuditKind
from models_app.datasets.models.dataset import Dataset
from models_app.jobs.models.job_result import NumberedJobResult, open_field_file, stored_name
from models_app.modeling.models import Run
from models_app.rolls.models.roll_class import RollClass
from models_app.rolls.models.table_files import read_table_file


class Roll(NumberedJobResult):
    """The values of all the parcels in a file. It can be amended until it is signed."""

    # The run of its last class that has a model, if any has.
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="rolls")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="rolls")
    plan_data = models.JSONField(default=dict)  # a RollPlan, which names models by their runs' ids
    source = models.ForeignKey("self", models.PROTECT, null=True, related_name="successors")
    version = models.PositiveIntegerField(default=1)  # above 1, it corrects its source
    notes = models.JSONField(default=list)
    totals_data = models.JSONField(null=True)
    ledger = models.FileField(upload_to=stored_name)
    patch = models.FileField(upload_to=stored_name, blank=True)
    changes = models.FileField(upload_to=stored_name, blank=True)  # all the data changes in force
    revision = models.PositiveIntegerField(default=0)  # each amendment adds one
    superseded = models.JSONField(default=dict)  # replaced files not yet deleted, with timestamps
    # Each large move that someone has acknowledged: its class's position, prior total and total.
    acknowledged = models.JSONField(default=list)
    signed = models.DateTimeField(null=True)
    signed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    signed_note = models.TextField(blank=True)
    seal = models.CharField(max_length=64, blank=True)
    inherited_amendments: Sequence[Any] = ()  # its source's, to be linked to it once it is saved

    def __str__(self) -> str:
        return f"Roll {self.number}" if self.number else "Next roll"

    def get_absolute_url(self) -> str:
        return reverse("roll", args=[self.project_id, self.pk])

    def parcel_url(
        self, parcel: str, row: int, page: str = "parcel", building: bool = False
    ) -> str:
        """Return the address of one of a parcel's pages. It has the row only if there is no id.

        With `building`, it also says which of the parcel's rows is meant. The id is in the query,
        since browsers and proxies rewrite a path that has "..", "//" or an escaped slash.
        """
        if self.plan.id_kind is IdKind.ROW or not parcel.strip("-"):
            return reverse(f"row_{page}", args=[self.project_id, self.pk, row])
        query = {"id": parcel, "building": row} if building else {"id": parcel}
        return f"{reverse(page, args=[self.project_id, self.pk])}?{urlencode(query)}"

    def audit_label(self) -> tuple[AuditKind, str]:
        title = self if self.number else "a roll"
        if self.version > 1:
            return AuditKind.VALUES, f"{title}, a draft to correct {self.source}"
        return AuditKind.VALUES, f"{title} of {self.dataset}, valued with {self.valued_with}"

    def dependencies(self) -> list[models.Model]:
        return [self.dataset]

    def complete(self) -> None:
        super().complete()
        for copy in self._unsaved_amendments():
            copy.save_copy()
        self.amendments.set(self.inherited_amendments)

    def files(self) -> list[FieldFile]:
        """Return its files, and those of the amendments that are yet to be saved with it."""
        copied = [file for a in self._unsaved_amendments() for file in (a.contents_file, a.effects)]
        return [*super().files(), *filter(None, copied)]

    def _unsaved_amendments(self) -> list[Any]:
        return [amendment for amendment in self.inherited_amendments if amendment.pk is None]

    def check_unsigned(self) -> None:
        if self.signed:
            raise AppraisalError(f"{self} is signed. Start a correction to change it.")

    @property
    def correction(self) -> "Roll | None":
        return self.successors.filter(version__gt=1).first()

    @cached_property
    def corrected_by(self) -> "Roll | None":
        """Its latest signed correction."""
        correction = self.successors.filter(version__gt=1, signed__isnull=False).last()
        return correction and (correction.corrected_by or correction)

    @cached_property
    def plan(self) -> RollPlan:
        return from_data(RollPlan, self.plan_data)

    @property
    def valuation_date(self) -> dt.date | None:
        return self.plan.valuation_date or self.estimator.valuation_date

    @property
    def valued_with(self) -> str:
        """Its approaches in a few words, such as "Model 2" or "the prior value"."""
        if len(self.plan.classes) > 1:
            return f"an approach for each of {len(self.plan.classes)} classes"
        if self.run:
            return self.run.title
        stated = self.plan.classes[0].stated
        return f"the {stated.source}" if stated else "no approach"

    @cached_property
    def dictionary(self) -> DataDictionary:
        """What its pages call the parcels file's columns."""
        return _with_current_labels(self.plan.dictionary, self.dataset.dictionary)

    @cached_property
    def model_dictionaries(self) -> dict[int, DataDictionary]:
        """What its pages call each model's columns, by the run's id."""
        return {
            pk: _with_current_labels(run.model.specification.dictionary, run.dataset.dictionary)
            for pk, run in self.runs.items()
        }

    @property
    def reason_dictionary(self) -> DataDictionary:
        """That of its main model, since a reason names a column as the model does."""
        return self.model_dictionaries[self.run_id] if self.run_id else self.dictionary

    def can_match(self, other: "Roll") -> bool:
        """Return whether the two rolls name a parcel in the same way."""
        plan, other_plan = self.plan, other.plan
        if plan.id_kind is IdKind.ROW and self.dataset_id != other.dataset_id:
            return False
        return plan.roles.id == other_plan.roles.id or plan.id_kind is other_plan.id_kind

    def check_can_match(self, other: "Roll") -> None:
        if not self.can_match(other):
            problem = (
                f"{other} goes by the {other.plan.id_kind}, and {self} by the {self.plan.id_kind}"
            )
            if self.plan.id_kind is other.plan.id_kind:
                problem = "a row number is not the same parcel in two files"
            raise AppraisalError(
                f"The parcels of {self} cannot be matched with those of {other}: {problem}. "
                "Give both files the same kind of parcel id, and make the rolls again."
            )

    @cached_property
    def totals(self) -> ValuationTotals:
        return from_data(ValuationTotals, self.totals_data)

    @cached_property
    def runs(self) -> dict[int, Run]:
        """The runs of its models, by id."""
        runs = Run.objects.select_related("dataset", "property_class")
        return runs.defer("results_data", "findings_data").in_bulk(self.plan.models)

    @cached_property
    def class_totals(self) -> dict[int, ValuationTotals]:
        """The totals of each class that has parcels, by its position in the plan or NO_CLASS."""
        if self.totals_data is None:
            return {}
        if self.totals.by_class:
            return self.totals.by_class

        def total_ledger() -> dict[int, ValuationTotals]:  # version 1 stored no totals by class
            with self.open_ledger() as ledger:
                return ledger_totals(ledger).by_class

        return cached((self.ledger.name, self.revision, "totals by class"), total_ledger)

    @cached_property
    def classes(self) -> list[RollClass]:
        return [
            RollClass(
                index=index,
                name=self.plan.class_name(index),
                plan=class_plan,
                rules=self.plan.class_rules[index],
                run=self.runs.get(class_plan.model or 0),
                land_run=self.runs.get(class_plan.land_model or 0),
                totals=self.class_totals.get(index, ValuationTotals()),
            )
            for index, class_plan in enumerate(self.plan.classes)
        ]

    @property
    def classes_with_parcels(self) -> list[RollClass]:
        """Its classes that have parcels, and then any parcels that are in no class."""
        classes = [roll_class for roll_class in self.classes if roll_class.totals.parcels]
        if totals := self.class_totals.get(NO_CLASS):
            name = self.plan.class_name(NO_CLASS)
            classes.append(
                RollClass(NO_CLASS, name, ClassPlan(), self.plan.rules, None, None, totals)
            )
        return classes

    @property
    def district_totals(self) -> list[tuple[str, ValuationTotals]]:
        return sorted(self.totals.by_district.items(), key=lambda item: natural_sort_key(item[0]))

    def run_for(self, entry: LedgerEntry) -> Run | None:
        """Return the run of the entry's class, or None if no model values it."""
        return self.runs.get(self.plan.classes[entry.part].model or 0) if entry.part >= 0 else None

    @cached_property
    def large_moves(self) -> list[ClassMove]:
        return find_large_moves(self.totals, self.plan) if self.totals_data else []

    @property
    def unacknowledged_moves(self) -> list[ClassMove]:
        """The large moves that nobody has acknowledged at their present totals."""
        return [m for m in self.large_moves if [m.index, m.prior, m.value] not in self.acknowledged]

    @property
    def rule_descriptions(self) -> list[str]:
        return self.plan.rules.describe([run.specification.form for run in self.runs.values()])

    @cached_property
    def estimator(self) -> RollEstimator:
        return RollEstimator(self.plan, {pk: run.model for pk, run in self.runs.items()})

    @contextmanager
    def open_ledger(self) -> Iterator[Ledger]:
        patch_file = open_field_file(self.patch) if self.patch else nullcontext()
        with patch_file as patch, open_field_file(self.ledger) as file:
            yield Ledger(file, patch, str(self.ledger.name))

    def read_changes(self) -> pa.Table:
        return read_table_file(self.changes) if self.changes else CHANGE_SCHEMA.empty_table()

    @contextmanager
    def open(self) -> Iterator[OpenRoll]:
        """Open its ledger, its parcels file and its changes, and load its models."""
        with self.open_ledger() as ledger, open_field_file(self.dataset.parquet) as file:
            changes = self.read_changes()
            yield OpenRoll(self.estimator, file, changes, ledger, str(self.dataset.parquet.name))

    def final_values(self, *columns: str) -> pa.Table:
        """Return ledger columns with all amendments applied, which the `ledger` file alone lacks.

        An added parcel has a row past the dataset's last, and a retired one has none.
        """
        with self.open_ledger() as ledger:
            return ledger.table(columns)


def _with_current_labels(frozen: DataDictionary, current: DataDictionary) -> DataDictionary:
    """Return the current dictionary, with all but the labels as they were when they were frozen."""
    return current.updated(
        replace(column, label=current[column.name].label, levels=current[column.name].levels)
        for column in frozen.columns
    )


def finished_rolls(project_id: int) -> models.QuerySet[Roll]:
    return Roll.objects.filter(project=project_id, number__isnull=False).select_related("dataset")
