from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import TypeVar

import pandas as pd
from django.core.files.storage import default_storage
from django.db import models
from django.urls import reverse

from appraisal.approaches.model_file import load_model
from appraisal.approaches.protocol import Calibration, Model
from appraisal.approaches.results import Results
from appraisal.cache import cached
from appraisal.diagnostics.context import Probe
from appraisal.diagnostics.finding import Finding
from appraisal.diagnostics.suggestions import Suggestion, suggest_next
from appraisal.serialization import from_data
from appraisal.specification import Specification, specification_from
from appraisal.tables.metadata import read_sales
from models_app.core.models.audit_event import Kind
from models_app.datasets.models.dataset import Dataset
from models_app.jobs.models.job_result import Numbered, opened, stored_name

T = TypeVar("T")


@lru_cache(maxsize=8)
def _loaded(name: str) -> Model:
    """A stored file never changes, and a bank of comparables is slow to index for each page."""
    with default_storage.open(name, "rb") as file:
        return load_model(file.read())


class Run(Numbered):
    """One calibration. Once it has a number it never changes."""

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="runs")
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    specification_data = models.JSONField()
    # Whether its edits, rules and time adjustment came with a file, not from the project's sample.
    own_decisions = models.BooleanField(default=False)
    teaching = models.TextField(blank=True)  # in the sample county's lesson
    results_data = models.JSONField(null=True)
    findings_data = models.JSONField(default=list)
    model_file = models.FileField(upload_to=stored_name)
    sales_file = models.FileField(upload_to=stored_name)

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.title, self.name]))

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.project_id, self.pk])

    def in_the_trail(self) -> tuple[Kind, str]:
        title = self.title if self.number else "a model"
        return Kind.MODELS, f"{title}{f' ({self.name})' * bool(self.name)} on {self.dataset}"

    def rests_on(self) -> list[models.Model]:
        return [self.dataset]

    @property
    def title(self) -> str:
        return f"Model {self.number}" if self.number else "Next model"

    @property
    def name(self) -> str:
        return str(self.specification_data["name"])

    @cached_property
    def specification(self) -> Specification:
        return specification_from(self.specification_data)

    @cached_property
    def results(self) -> Results:
        return self.cached("results", lambda: from_data(Results, self.results_data))

    @cached_property
    def model(self) -> Model:
        return _loaded(str(self.model_file.name))

    @cached_property
    def findings(self) -> list[Finding]:
        return [from_data(Finding, data) for data in self.findings_data]

    @contextmanager
    def probe(self) -> Iterator[Probe]:
        with self.dataset.table() as table:
            yield Probe.of(
                Calibration(self.model, self.results, self.sales()), table, self.dataset.roles
            )

    def cached(self, name: str, work: Callable[[], T]) -> T:
        """A run never changes, so neither does what is worked out from it."""
        return cached((self.model_file.name, name) if self.model_file else None, work)

    def diagnose(self, work: Callable[[Probe], T], choice: object = "") -> T:
        def worked() -> T:
            with self.probe() as probe:
                return work(probe)

        return self.cached(f"{work.__module__}.{work.__name__}({choice})", worked)

    def suggestions(self) -> list[Suggestion]:
        return self.diagnose(suggest_next)

    def sales(self, *columns: str) -> pd.DataFrame:
        with opened(self.sales_file) as file:
            return read_sales(file, list(columns) or None)


def finished(project_id: int) -> models.QuerySet[Run]:
    return Run.objects.filter(project=project_id, number__isnull=False)
