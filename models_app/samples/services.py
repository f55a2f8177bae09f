"""A project's sample: its sales file with the decisions in force, and how an edit is recorded."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from django.db import transaction

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.dictionary import DataDictionary, Roles
from appraisal.errors import AppraisalError, error_context
from appraisal.formula import find_parcel_rows
from appraisal.preparation import CellCorrection, Edit, LevelRecode, count_changed_cells
from appraisal.sales import (
    SampleDefinition,
    Screen,
    Screening,
    ScreenSuggestion,
    SelectedSales,
    Transfers,
    adjust_for_time,
    apply_screens,
    latest_sale_day,
    recode_screen,
    screen_transfers,
    select_screened,
    suggest_screens,
)
from appraisal.tables import ColumnProfile, Table, day_to_date, profile_column
from appraisal.trends import TimeAdjustment
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass, first_class
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.datasets.models.decision import Decision, SampleStep
from models_app.datasets.services.decisions import (
    active_decisions,
    add_decision,
    add_decision_like,
    class_decisions,
    define_sample,
    undo_decisions,
)

T = TypeVar("T")


@dataclass(frozen=True)
class ProjectSample:
    """Each stage from the sales file to the time-adjusted sales, computed when it is first used."""

    property_class: PropertyClass
    dataset: Dataset
    raw_table: Table  # as it was read, before the edits
    decisions: list[Decision]  # the shared ones and the class's own

    @property
    def project(self) -> Project:
        return self.property_class.project

    @cached_property
    def roles(self) -> Roles:
        return self.dataset.roles

    @property
    def dictionary(self) -> DataDictionary:
        return self.dataset.dictionary

    def decisions_of_kind(self, kind: str) -> list[Decision]:
        return [decision for decision in self.decisions if decision.kind == kind]

    def decide(self, step: SampleStep, user: User | None, shared: bool | None = None) -> None:
        """Add a decision for this class or, if it is shared, for all. See `add_decision`."""
        add_decision(self.project, step, user, property_class=self.property_class, shared=shared)

    @cached_property
    def definition(self) -> SampleDefinition:
        return define_sample(self.property_class, self.roles, self.dictionary, self.decisions)

    def cached(self, key: object, compute: Callable[[], T]) -> T:
        """Cache a result of the file, edits, screens and `key`. It is shared: do not modify it."""
        return self.dataset.cached((self._digest, key), compute)

    @cached_property
    def _digest(self) -> str:
        """Stands for the definition in cache keys, since a wide file's is slow to write out."""
        return hashlib.sha256(repr(replace(self.definition, time=None)).encode()).hexdigest()

    @cached_property
    def transfers(self) -> Transfers:
        return self.definition.read_transfers(self.raw_table)

    @property
    def edited_table(self) -> Table:
        return self.transfers.table

    @cached_property
    def screening(self) -> Screening:
        screens = self.definition.screens
        result = self.cached("screening", lambda: apply_screens(self.transfers, screens))
        return Screening(self.transfers, *result)

    @property
    def screened_table(self) -> Table:
        return self.edited_table.take(np.flatnonzero(self.screening.passed))

    @property
    def suggestions(self) -> tuple[ScreenSuggestion, ...]:
        return self.cached(
            "suggestions", lambda: tuple(suggest_screens(self.screening, self.definition.screens))
        )

    @cached_property
    def unadjusted_sales(self) -> SelectedSales:
        return select_screened(self.screening, self.definition)

    @cached_property
    def sales(self) -> SelectedSales:
        return self.adjusted_by(self.definition.time)

    def adjusted_by(self, time: TimeAdjustment | None) -> SelectedSales:
        """Return the sales under a time adjustment, which need not be the one in force."""
        index = self.cached(time, lambda: adjust_for_time(self.unadjusted_sales, time).time_index)
        return adjust_for_time(self.unadjusted_sales, time, index)

    def count_excluded_by(self, screen: Screen) -> int:
        """Return how many fewer sales there would be with one more screen."""
        # Building the definition enforces its limit on the number of screens.
        screens = replace(self.definition, screens=(*self.definition.screens, screen)).screens
        after = screen_transfers(self.transfers, screens)
        if error := after.errors.get(len(screens) - 1):
            raise AppraisalError(error)
        return int(self.screening.passed.sum() - after.passed.sum())

    @cached_property
    def columns(self) -> list[ColumnProfile]:
        """A profile of each column. Only those that were edited are profiled again."""
        changed = {self.edited_table.find(edit.column) for edit in self.definition.edits}
        stored = {column.name: column for column in self.dataset.profile.columns}
        return [
            profile_column(self.edited_table.column(name)) if name in changed else stored[name]
            for name in self.edited_table.names
        ]

    @property
    def characteristics(self) -> list[ColumnProfile]:
        """The columns that might explain a price: all but the price and the id's last part."""
        excluded = (self.roles.price, *self.roles.id[-1:])  # an id's borough or map is a place too
        return [column for column in self.columns if column.name not in excluded]


def class_sample(property_class: PropertyClass, dataset: Dataset, table: Table) -> ProjectSample:
    """Return a class's sample of a sales file whose table is already open."""
    return ProjectSample(property_class, dataset, table, list(class_decisions(property_class)))


@contextmanager
def open_sample(
    project: Project, dataset: Dataset, property_class: PropertyClass | None = None
) -> Iterator[ProjectSample]:
    """Yield the sample of a class, by default the first.

    Its definition has the shared decisions, the class's own, and the class's `ClassScreen`. A
    class that is pooled with another has only its own sales, under the other's decisions.
    """
    with dataset.table() as table:
        yield class_sample(property_class or first_class(project), dataset, table)


@dataclass(frozen=True)
class AuditFiles:
    """A class's screened sales and its parcels, if there are any, with the edits applied."""

    sales: Transfers
    parcels: Transfers | None = None
    parcels_dataset: Dataset | None = None
    of_parcels: bool = False  # whether it is the parcels that are being audited
    all_parcels: Transfers | None = None  # of every class, since edits are shared

    @property
    def audited(self) -> Transfers:
        return self.parcels if self.of_parcels and self.parcels else self.sales


@contextmanager
def open_audit_files(sample: ProjectSample, of_parcels: bool) -> Iterator[AuditFiles]:
    sales = replace(sample.transfers, table=sample.screened_table)
    dataset = confirmed_datasets(sample.project.pk, Dataset.Kind.PARCELS).first()
    if dataset is None:
        yield AuditFiles(sales)
        return
    with dataset.table() as table:
        parcels = read_parcels(sample.definition, dataset, table, sales.days)
        in_class = _parcels_in_class(sample.property_class, parcels)
        yield AuditFiles(sales, in_class, dataset, of_parcels, parcels)


def read_parcels(
    sample: SampleDefinition, dataset: Dataset, table: Table, sale_days: FloatArray
) -> Transfers:
    """Return a parcels file with the sample's edits applied, as of its valuation date."""
    days = np.append(sale_days, 0)  # the extra day stands in when no sale has a date
    definition = replace(
        sample,
        id=dataset.roles.id_expressions,
        date=None,
        valuation_date=sample.valuation_date or day_to_date(latest_sale_day(days)),
        columns=dataset.dictionary.columns,
    )
    return definition.read_transfers(table)


def _parcels_in_class(property_class: PropertyClass, parcels: Transfers) -> Transfers:
    with error_context("the parcels file"):
        screen = property_class.screen(parcels.dictionary)
        if screen is None:
            return parcels
        is_other = screen.excludes(parcels, np.ones(len(parcels.table), bool))
    return replace(parcels, table=parcels.table.take(np.flatnonzero(~is_other)))


@transaction.atomic
def record_edit(sample: ProjectSample, parcels: Transfers | None, edit: Edit, user: User) -> str:
    """Record an edit. Return a message about what it changed, which may be less than was meant."""
    add_decision(sample.project, edit, user)
    if isinstance(edit, LevelRecode):
        for decision in active_decisions(sample.project).filter(kind="screens"):
            screen = recode_screen(decision.step, edit)
            if screen != decision.step:
                undo_decisions(sample.project.decisions.filter(pk=decision.pk), user)
                add_decision_like(decision, screen, user)
    sentences = [f"Recorded: {edit.describe()}."]
    for name, file in (("sales", sample.transfers), ("parcels", parcels)):
        if file is None:
            continue
        context = replace(sample.definition, id=file.id_expressions).edit_context
        changed = count_changed_cells(file.table, [edit], context)[0] or 0
        sentences.append(f"In the {name} file it changes {formatting.pluralize(changed, 'cell')}.")
        if changed or not isinstance(edit, CellCorrection):
            continue
        if len(find_parcel_rows(file.parcel_ids, [edit.parcel])):
            sentences.append(f"The parcel has another value in the {name}: correct it there too.")
    before = sample.screening.passed.sum()
    after = class_sample(
        sample.property_class, sample.dataset, sample.raw_table
    ).screening.passed.sum()
    if before != after:
        sentences.append(f"The sales that screening keeps go from {before:,} to {after:,}.")
    return " ".join(sentences)
