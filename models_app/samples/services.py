"""A project's sample: its sales file with the decisions in force."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from appraisal.errors import AppraisalError
from appraisal.formula.syntax import reference
from appraisal.sales.roles import Roles
from appraisal.sales.sample import Sample, Screening, judge
from appraisal.sales.screens import Screen
from appraisal.sales.selection import Selection, adjusted, priced
from appraisal.sales.suggestions import Suggestion, suggest_screens
from appraisal.sales.transfers import Transfers
from appraisal.tables.profile import ColumnProfile, profile_column
from appraisal.tables.table import Table
from appraisal.trends.adjustment import TimeAdjustment
from models_app.core.models.project import Project
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision, in_force

T = TypeVar("T")


@dataclass(frozen=True)
class OpenSample:
    project: Project
    dataset: Dataset
    table: Table  # as it was read, before the edits
    decisions: list[Decision]

    @cached_property
    def roles(self) -> Roles:
        return self.dataset.roles

    def of_kind(self, kind: str) -> list[Decision]:
        return [decision for decision in self.decisions if decision.kind == kind]

    @cached_property
    def definition(self) -> Sample:
        return Sample(
            id=self.roles.id_expressions,
            price=reference(self.roles.price),
            date=self.roles.date_expression,
            valuation_date=self.project.valuation_date,
            edits=tuple(decision.step for decision in self.of_kind("edits")),
            screens=tuple(decision.step for decision in self.of_kind("screens")),
            time=next((decision.step for decision in reversed(self.of_kind("time"))), None),
        )

    @cached_property
    def _transfers(self) -> Transfers:
        return self.definition.transfers(self.table)

    @cached_property
    def screening(self) -> Screening:
        found = self.cached("verdicts", lambda: judge(self._transfers, self.definition.screens))
        return Screening(self._transfers, *found)

    @property
    def suggestions(self) -> list[Suggestion]:
        return self.cached(
            ("suggestions", self.roles),
            lambda: suggest_screens(self.screening, self.definition.screens, self.roles),
        )

    @property
    def edited(self) -> Table:
        return self._transfers.table

    @cached_property
    def unadjusted(self) -> Selection:
        return priced(self.screening, self.definition)

    @cached_property
    def sales(self) -> Selection:
        return self.adjusted_by(self.definition.time)

    def cached(self, about: object, work: Callable[[], T]) -> T:
        """For slow results that depend only on the file, the decisions and `about`."""
        return self.dataset.cached((replace(self.definition, time=None), about), work)

    def adjusted_by(self, time: TimeAdjustment | None) -> Selection:
        index = self.cached(time, lambda: adjusted(self.unadjusted, time).index)
        return adjusted(self.unadjusted, time, index)

    def effect_of(self, rule: Screen) -> int:
        """How many fewer sales there would be with one more rule."""
        # As a sample, so that the limit on the number of rules applies.
        screens = replace(self.definition, screens=(*self.definition.screens, rule)).screens
        after = Screening(self._transfers, *judge(self._transfers, screens))
        if failure := after.failures.get(len(screens) - 1):
            raise AppraisalError(failure)
        return int(self.screening.kept.sum() - after.kept.sum())

    @cached_property
    def columns(self) -> list[ColumnProfile]:
        touched = {self.edited.find(edit.column) for edit in self.definition.edits}
        stored = {column.name: column for column in self.dataset.profile.columns}
        return [
            profile_column(self.edited.column(name)) if name in touched else stored[name]
            for name in self.edited.names
        ]

    @property
    def characteristics(self) -> list[ColumnProfile]:
        """The columns that might explain a price: all but the price and the id."""
        others = (self.roles.price, *self.roles.id[-1:])  # an id's borough or map is a place too
        return [column for column in self.columns if column.name not in others]


@contextmanager
def open_sample(project: Project, dataset: Dataset) -> Iterator[OpenSample]:
    with dataset.table() as table:
        yield OpenSample(project, dataset, table, list(in_force(project)))
