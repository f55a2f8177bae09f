"""A project's sample: its sales file, with the decisions in force applied."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from appraisal.errors import AppraisalError
from appraisal.formula import quote_column
from appraisal.sales import (
    Roles,
    SampleDefinition,
    Screen,
    Screening,
    ScreenSuggestion,
    SelectedSales,
    Transfers,
    adjust_for_time,
    apply_screens,
    select_screened,
    suggest_screens,
)
from appraisal.tables import ColumnProfile, Table, profile_column
from appraisal.trends import TimeAdjustment
from models_app.core.models.project import Project
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision
from models_app.datasets.services.decisions import active_decisions

T = TypeVar("T")


@dataclass(frozen=True)
class ProjectSample:
    """Each stage from the sales file to the time-adjusted sales, computed when it is first used."""

    project: Project
    dataset: Dataset
    raw_table: Table  # as it was read, before the edits
    decisions: list[Decision]

    @cached_property
    def roles(self) -> Roles:
        return self.dataset.roles

    def decisions_of_kind(self, kind: str) -> list[Decision]:
        return [decision for decision in self.decisions if decision.kind == kind]

    @cached_property
    def definition(self) -> SampleDefinition:
        time_decisions = self.decisions_of_kind("time")
        return SampleDefinition(
            id=self.roles.id_expressions,
            price=quote_column(self.roles.price),
            date=self.roles.date_expression,
            valuation_date=self.project.valuation_date,
            edits=tuple(decision.step for decision in self.decisions_of_kind("edits")),
            screens=tuple(decision.step for decision in self.decisions_of_kind("screens")),
            time=time_decisions[-1].step if time_decisions else None,
        )

    def cached(self, key: object, compute: Callable[[], T]) -> T:
        """Cache a result of the file, edits, screens and `key`. It is shared: do not modify it."""
        return self.dataset.cached((replace(self.definition, time=None), key), compute)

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
    def suggestions(self) -> tuple[ScreenSuggestion, ...]:
        return self.cached(
            ("suggestions", self.roles),
            lambda: tuple(suggest_screens(self.screening, self.definition.screens, self.roles)),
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
        after = Screening(self.transfers, *apply_screens(self.transfers, screens))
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


@contextmanager
def open_sample(project: Project, dataset: Dataset) -> Iterator[ProjectSample]:
    with dataset.table() as table:
        yield ProjectSample(project, dataset, table, list(active_decisions(project)))
