"""The Dataset model, and queries for a project's datasets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath
from typing import TypeVar

from django.db import models
from django.urls import reverse

from appraisal.arrays import IntArray
from appraisal.cache import cached
from appraisal.dictionary import DataDictionary, Roles, suggest_dictionary
from appraisal.errors import AppraisalError
from appraisal.serialization import from_data, to_data
from appraisal.tables import ReadOptions, Table, TableProfile, open_table
from models_app.core.models.audit_event import AuditKind
from models_app.datasets.models.inheritance import (
    SuggestedDictionary,
    inherit_dictionary,
    inheritance_key,
    last_described_version,
)
from models_app.jobs.models.job_result import JobResult, open_field_file, stored_name

T = TypeVar("T")


class Dataset(JobResult):
    """An uploaded table, or one appended or joined from others. Once in use, it never changes."""

    class Kind(models.TextChoices):
        SALES = "sales", "Sales"
        PARCELS = "parcels", "Parcels"

    kind = models.CharField(max_length=20, choices=Kind)
    name = models.CharField(max_length=255)
    previous = models.ForeignKey("self", models.SET_NULL, null=True, related_name="successors")
    version = models.PositiveIntegerField(default=1)
    original = models.FileField(upload_to=stored_name)
    read_options = models.JSONField(default=dict)
    # In place of an original: {"sources": [ids], and "append" or "join": the plan}.
    recipe = models.JSONField(null=True)
    parquet = models.FileField(upload_to=stored_name)
    profile_data = models.JSONField(null=True)
    dictionary_data = models.JSONField(null=True)  # None until someone confirms the dictionary
    roles_data = models.JSONField(null=True)  # in its place, if it was confirmed under 0.1.0
    # When it was confirmed. The latest of each kind is the project's current dataset.
    confirmed = models.DateTimeField(null=True)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name if self.version == 1 else f"{self.name} (version {self.version})"

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.project_id, self.pk])

    @property
    def stem(self) -> str:
        """Its name, without the extension of an uploaded file."""
        return PurePath(self.name).stem if self.original else self.name

    @cached_property
    def profile(self) -> TableProfile:
        return from_data(TableProfile, self.profile_data)

    @property
    def is_described(self) -> bool:
        """Whether it has a stored dictionary or roles, and not only suggested ones."""
        return bool(self.dictionary_data or self.roles_data)

    @property
    def roles(self) -> Roles:
        """Its confirmed roles. Those from 0.1.0 may give a column two, as no dictionary can."""
        if self.dictionary_data:
            return self.dictionary.roles
        return from_data(Roles, self.roles_data or {})

    @cached_property
    def dictionary(self) -> DataDictionary:
        """What its columns mean: as confirmed, or else as suggested."""
        return self.dictionary_with_doubts.without_doubts()

    @cached_property
    def dictionary_with_doubts(self) -> DataDictionary:
        """Its dictionary, with the reasons to check whatever nobody has confirmed."""
        if self.dictionary_data:
            return from_data(DataDictionary, self.dictionary_data)
        if self.roles_data:
            return self.cached(("dictionary", self.roles_data), self._dictionary_from_roles)
        return self.suggested.dictionary

    @cached_property
    def suggested(self) -> SuggestedDictionary:
        """The dictionary that it inherits from its last version and its sources, or is guessed."""
        return self.cached(
            ("suggested dictionary", inheritance_key(self)),
            lambda: inherit_dictionary(self, last_described_version(self)),
        )

    @property
    def description_key(self) -> object:
        """What a cache key must hold, if the result depends on the roles or the dictionary."""
        return self.dictionary_data or self.roles_data

    def _dictionary_from_roles(self) -> DataDictionary:
        with self.table() as table:
            known = suggest_dictionary(table).with_roles(self.roles)
            columns = suggest_dictionary(table, known).columns
        confirmed = {*self.roles.id, *vars(self.roles).values()}
        return DataDictionary(
            tuple(replace(c, doubt="") if c.name in confirmed else c for c in columns)
        )

    def set_dictionary(self, dictionary: DataDictionary) -> None:
        """Give it a dictionary, which replaces any roles. The caller saves both fields."""
        data = to_data(dictionary, without_defaults=True)
        self.dictionary_data = DataDictionary.FORMAT.stamp | data
        self.roles_data = None
        self.dictionary_with_doubts = dictionary
        self.dictionary = dictionary.without_doubts()

    @property
    def options(self) -> ReadOptions:
        return from_data(ReadOptions, self.read_options)

    @cached_property
    def sources(self) -> list["Dataset"]:
        """The datasets that were appended or joined to make this one, in order."""
        ids = self.recipe["sources"] if self.recipe else []
        by_id = Dataset.objects.in_bulk(ids)
        if len(by_id) < len(set(ids)):
            raise AppraisalError("One of the files has just been removed. Choose them again.")
        return [by_id[pk] for pk in ids]

    @cached_property
    def in_use(self) -> bool:
        """Whether a combined dataset, a run, a roll or an unfinished revaluation refers to it."""
        recipes = self.project.datasets.exclude(recipe=None).values_list("recipe", flat=True)
        is_source = any(recipe and self.pk in recipe["sources"] for recipe in recipes)
        if is_source or self.runs.exists() or self.rolls.exists():
            return True
        # A revaluation names the datasets that it replaces, and those that its steps have created.
        unfinished = self.project.revaluations.filter(result__isnull=True)
        return any(
            str(self.pk) in map(str, request.get("files", ()))
            or self.pk in [pk for step, pk in created.items() if step.startswith("dataset")]
            for request, created in unfinished.values_list("request", "made")
        )

    def is_protected(self) -> bool:
        return self.in_use

    def dependencies(self) -> list[models.Model]:
        return [*self.sources, *filter(None, [self.previous])]

    def before_delete(self) -> None:
        self.successors.update(previous=self.previous)  # so that its versions stay one chain

    def audit_label(self) -> tuple[AuditKind, str]:
        return AuditKind.DATA, f"the {self.kind} file {self}"

    def audit_start(self) -> None:
        self.audit("Started combining" if self.recipe else "Added")

    def complete(self) -> None:
        """Save only what the import produced, since other fields may have changed meanwhile."""
        self.save(update_fields=["parquet", "profile_data"] if self.pk else None)
        self.audit(f"Read {self.profile.rows:,} rows of")

    def cached(self, key: object, compute: Callable[[], T]) -> T:
        """Cache a slow result that depends only on the dataset's table and `key`."""
        return cached((self.parquet.name, key), compute)

    @contextmanager
    def table(self, around_row: IntArray | int | None = None) -> Iterator[Table]:
        """Open the stored table, or only the row groups that hold some rows."""
        with open_field_file(self.parquet) as file:
            yield open_table(file, around_row)


def confirmed_datasets(project_id: int, kind: str) -> models.QuerySet[Dataset]:
    """Return the datasets that are confirmed, with the current one first."""
    datasets = Dataset.objects.filter(project=project_id, kind=kind, confirmed__isnull=False)
    return datasets.order_by("-confirmed")


def imported_datasets(project_id: int) -> models.QuerySet[Dataset]:
    return Dataset.objects.filter(project=project_id).exclude(parquet="")
