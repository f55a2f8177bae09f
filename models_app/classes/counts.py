"""Count a project's parcels and transfers by class and by class code, and suggest its classes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from appraisal.arrays import BoolArray, FloatArray
from appraisal.classes import ClassDefinition, assign_classes, suggest_classes
from appraisal.dictionary import Meaning, describe_id_cost, label_level
from appraisal.errors import AppraisalError, error_context
from appraisal.sales import SampleDefinition, Transfers
from appraisal.tables import Levels
from models_app.core.models.project import Project
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.datasets.services.decisions import active_decisions
from models_app.samples.services import read_parcels

T = TypeVar("T")
MAX_CODES_LISTED = 500


@dataclass(frozen=True)
class ClassCount:
    """The size of a class. A count is None if the project has no such file."""

    parcels: int | None
    transfers: int | None  # every row of the sales file, before screening


@dataclass(frozen=True)
class CodeCount:
    """One code of the property class column."""

    code: str  # "" for a blank
    label: str
    parcels: int
    transfers: int


@dataclass(frozen=True)
class ClassFiles:
    """A project's current parcels and sales files, as the edits leave them. Results are cached."""

    project: Project

    @cached_property
    def parcels(self) -> Dataset | None:
        return confirmed_datasets(self.project.pk, Dataset.Kind.PARCELS).first()

    @cached_property
    def sales(self) -> Dataset | None:
        return confirmed_datasets(self.project.pk, Dataset.Kind.SALES).first()

    @cached_property
    def to_value(self) -> Dataset | None:
        """The file of parcels. With none, it is the sales file once a roll has valued one."""
        if self.parcels is None and self.project.datasets.filter(rolls__number__gt=0).exists():
            return self.sales
        return self.parcels

    @property
    def datasets(self) -> list[Dataset]:
        return [dataset for dataset in (self.parcels, self.sales) if dataset]

    @property
    def with_codes(self) -> list[Dataset]:
        """The files that have a property class column, with the parcels first."""
        return [d for d in self.datasets if d.dictionary.find(Meaning.PROPERTY_CLASS)]

    def suggest(self) -> tuple[ClassDefinition, ...]:
        """Return the classes that the parcels' codes suggest, or else the sales'."""
        if not self.with_codes:
            raise AppraisalError(
                "No file has a property class. Under Files, say which column holds the class or "
                "use code. Or add a class by a condition."
            )
        return self._cached(
            self.with_codes[0],
            "suggested",
            lambda rows: suggest_classes(rows.table, rows.dictionary),
        )

    def count(self, definitions: Sequence[ClassDefinition]) -> list[ClassCount]:
        """Return each class's size. Raises AppraisalError if a file cannot be divided so."""

        def count_in(dataset: Dataset | None) -> Sequence[int | None]:
            if dataset is None:
                return [None] * len(definitions)

            def count_rows(rows: Transfers) -> list[int]:
                positions = assign_classes(rows.evaluator(), rows.dictionary, definitions)
                counted = positions[_counted_rows(dataset, rows)]
                return list(np.bincount(counted, minlength=len(definitions)).tolist())

            with error_context(f"the {dataset.kind} file"):
                return self._cached(dataset, [(d.codes, d.where) for d in definitions], count_rows)

        return list(map(ClassCount, count_in(self.parcels), count_in(self.sales)))

    @cached_property
    def codes(self) -> list[CodeCount]:
        """The class codes of both files, with the most common first."""
        counts: dict[str, dict[str, int]] = {}
        labels = {"": "Blank"}
        for dataset in self.with_codes:
            column = dataset.dictionary.find(Meaning.PROPERTY_CLASS) or ""
            in_file = self._count_codes(dataset, column)
            for code, known in zip(in_file, match_codes(list(in_file), list(counts)), strict=True):
                listed = code if known is None else known
                counts.setdefault(listed, {})[dataset.kind] = in_file[code]
                if labels.get(listed, listed) == listed:
                    labels[listed] = label_level(column, code, dataset.dictionary)
        codes = [
            CodeCount(code, labels[code], by_kind.get("parcels", 0), by_kind.get("sales", 0))
            for code, by_kind in counts.items()
        ]
        return sorted(codes, key=lambda code: (-code.parcels, -code.transfers))[:MAX_CODES_LISTED]

    def _count_codes(self, dataset: Dataset, column: str) -> dict[str, int]:
        def count_rows(rows: Transfers) -> dict[str, int]:
            levels = rows.table.column(column).levels()
            codes = levels.codes[_counted_rows(dataset, rows)]
            blanks = int(np.count_nonzero(codes < 0))
            return Levels(codes, levels.labels).counts() | ({"": blanks} if blanks else {})

        return self._cached(dataset, "codes", count_rows)

    @cached_property
    def _edits(self) -> SampleDefinition:
        """The sales' definition with only the edits, which every class shares."""
        decisions = active_decisions(self.project).filter(kind="edits")
        return SampleDefinition(
            id=self.sales.roles.id_expressions if self.sales else (),
            price="1",  # it is never read
            date=self.sales.roles.date_expression if self.sales else None,
            valuation_date=self.project.valuation_date,
            columns=self.sales.dictionary.columns if self.sales else (),
            edits=tuple(decision.step for decision in decisions),
        )

    def _cached(self, dataset: Dataset, key: object, compute: Callable[[Transfers], T]) -> T:
        def read_and_compute() -> T:
            with self._open(dataset) as rows:
                return compute(rows)

        files = [(file.parquet.name, file.description_key) for file in self.datasets]
        inputs = (files, self._edits.edits, self.project.valuation_date)
        return dataset.cached(("classes", key, inputs), read_and_compute)

    @contextmanager
    def _open(self, dataset: Dataset) -> Iterator[Transfers]:
        with dataset.table() as table:
            if dataset == self.sales:
                yield self._edits.read_transfers(table)
            else:
                yield read_parcels(self._edits, dataset, table, self._sale_days())

    def _sale_days(self) -> FloatArray:
        if self.sales is None or self.project.valuation_date:
            return np.zeros(0)
        with self._open(self.sales) as sales:
            return sales.days


def _counted_rows(dataset: Dataset, rows: Transfers) -> BoolArray:
    """Return every transfer, but only the first row of a parcel that has several."""
    has_parcel_id = dataset.roles.id and not describe_id_cost(dataset.dictionary)
    if dataset.kind == Dataset.Kind.SALES or not has_parcel_id:
        return np.ones(len(rows.table), bool)
    return ~pd.Index(rows.parcel_codes).duplicated()


def match_codes(codes: Sequence[str], known: Sequence[str]) -> list[str | None]:
    """Return the known spelling of each code, such as "0101" for "101", or None if it has none."""
    positions = Levels(np.arange(len(codes)), tuple(codes)).positions_in(known)
    return [known[position] if position >= 0 else None for position in positions]
