from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

from django.db import models
from django.urls import reverse

from appraisal.arrays import IntArray
from appraisal.cache import cached
from appraisal.errors import AppraisalError
from appraisal.sales.roles import Roles
from appraisal.serialization import from_data
from appraisal.tables.options import ReadOptions
from appraisal.tables.profile import Profile
from appraisal.tables.storage import open_table
from appraisal.tables.table import Table
from models_app.core.models.audit_event import Kind as Topic
from models_app.jobs.models.job_result import Outcome, opened, stored_name

T = TypeVar("T")


class Dataset(Outcome):
    """A table that never changes once it is in use: an upload, or others appended or joined."""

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
    roles_data = models.JSONField(null=True)  # None until someone confirms the roles
    # The latest confirmed of each kind is the project's current one.
    confirmed = models.DateTimeField(null=True)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name if self.version == 1 else f"{self.name} (version {self.version})"

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.project_id, self.pk])

    @cached_property
    def profile(self) -> Profile:
        return from_data(Profile, self.profile_data)

    @property
    def roles(self) -> Roles:
        return from_data(Roles, self.roles_data or {})

    @property
    def options(self) -> ReadOptions:
        return from_data(ReadOptions, self.read_options)

    @cached_property
    def sources(self) -> list["Dataset"]:
        ids = self.recipe["sources"] if self.recipe else []
        if len(found := Dataset.objects.in_bulk(ids)) < len(set(ids)):
            raise AppraisalError("One of the files has just been removed. Choose them again.")
        return [found[pk] for pk in ids]

    def newest(self) -> "Dataset":
        """Its latest version that has been read."""
        later = self.successors.exclude(parquet="").first()
        return later.newest() if later else self

    @property
    def stale(self) -> bool:
        return (
            any(source.newest() != source for source in self.sources)
            and not self.successors.exists()
        )

    @cached_property
    def in_use(self) -> bool:
        recipes = self.project.datasets.exclude(recipe=None).values_list("recipe", flat=True)
        is_source = any(recipe and self.pk in recipe["sources"] for recipe in recipes)
        return is_source or self.runs.exists() or self.rolls.exists() or self._in_a_revaluation()

    def _in_a_revaluation(self) -> bool:
        """One that is unfinished names the files that it replaces, and those that it has made."""
        unfinished = self.project.revaluations.filter(result__isnull=True)
        return any(
            str(self.pk) in map(str, request.get("files", ()))
            or self.pk in [pk for step, pk in made.items() if step.startswith("dataset")]
            for request, made in unfinished.values_list("request", "made")
        )

    def needed(self) -> bool:
        return self.in_use

    def rests_on(self) -> list[models.Model]:
        return [*self.sources, *filter(None, [self.previous])]

    def leave(self) -> None:
        self.successors.update(previous=self.previous)  # so that its versions stay one line

    def in_the_trail(self) -> tuple[Topic, str]:
        return Topic.DATA, f"the {self.kind} file {self}"

    def note_start(self) -> None:
        self.note("Started combining" if self.recipe else "Added")

    def complete(self) -> None:
        """Only what the reading found: the rest of the row may have changed meanwhile."""
        self.save(update_fields=["parquet", "profile_data"] if self.pk else None)
        self.note(f"Read {self.profile.rows:,} rows of")

    def cached(self, about: object, work: Callable[[], T]) -> T:
        """For slow results that depend only on its table and `about`."""
        return cached((self.parquet.name, about), work)

    @contextmanager
    def table(self, around_row: IntArray | int | None = None) -> Iterator[Table]:
        with opened(self.parquet) as file:
            yield open_table(file, around_row)


def confirmed(project_id: int, kind: str) -> models.QuerySet[Dataset]:
    """The datasets that are ready for use, the current one first."""
    ready = Dataset.objects.filter(project=project_id, kind=kind, confirmed__isnull=False)
    return ready.order_by("-confirmed")


def readable(project_id: int) -> models.QuerySet[Dataset]:
    return Dataset.objects.filter(project=project_id).exclude(parquet="")
