"""A run: one calibration of a model, with its results."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd
from django.db import models
from django.urls import reverse

from appraisal.approaches import (
    CalibrationResults,
    FunctionalForm,
    ValuationModel,
    get_functional_form,
    load_model,
)
from appraisal.cache import cached
from appraisal.diagnostics import ModelFinding
from appraisal.serialization import from_data
from appraisal.specification import Specification, specification_from_dict
from appraisal.tables import read_run_sales
from models_app.core.models.audit_event import AuditKind
from models_app.core.models.property_class import PropertyClass, first_class
from models_app.datasets.models.dataset import Dataset
from models_app.jobs.models.job_result import NumberedJobResult, open_field_file, stored_name

T = TypeVar("T")


class Run(NumberedJobResult):
    """One calibration. Once it has a number within its class, it never changes."""

    property_class = models.ForeignKey(PropertyClass, models.PROTECT, related_name="runs")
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

    class Meta:
        ordering = ("number", "id")
        constraints = (
            models.UniqueConstraint("property_class", "number", name="run_number_in_class"),
        )

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.title, self.name]))

    def save(self, *args: Any, **kwargs: Any) -> None:
        self._set_default_class()
        super().save(*args, **kwargs)

    def _set_default_class(self) -> None:
        """Put a run that was given no class in its parent's, or else in the project's first."""
        if self.property_class_id is None:
            parent = self.parent
            self.property_class = parent.property_class if parent else first_class(self.project)

    def numbered_with(self) -> models.QuerySet["Run"]:
        self._set_default_class()
        return self.property_class.runs.all()

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.project_id, self.pk])

    def audit_label(self) -> tuple[AuditKind, str]:
        title = self.title if self.number else "a model"
        if self.name:
            title += f" ({self.name})"
        if not self.property_class.is_only_class:
            title += f" for {self.property_class}"
        return AuditKind.MODELS, f"{title} on {self.dataset}"

    def dependencies(self) -> list[models.Model]:
        return [self.dataset]

    @property
    def title(self) -> str:
        return f"Model {self.number}" if self.number else "Next model"

    @property
    def full_title(self) -> str:
        """Its title, with its class if the project has several, such as "Model 2 for Houses"."""
        if self.property_class.is_only_class:
            return self.title
        return f"{self.title} for {self.property_class}"

    @property
    def name(self) -> str:
        return str(self.specification_data["name"])

    @property
    def form(self) -> FunctionalForm:
        return get_functional_form(self.specification_data["form"])

    @cached_property
    def specification(self) -> Specification:
        return specification_from_dict(self.specification_data)

    @cached_property
    def results(self) -> CalibrationResults:
        return self.cached("results", lambda: from_data(CalibrationResults, self.results_data))

    @cached_property
    def model(self) -> ValuationModel:
        def load() -> ValuationModel:
            with open_field_file(self.model_file) as file:
                return load_model(file.read(), trusted=True)

        # Indexing a market model's comparable sales is too slow to repeat for each page.
        return cached((self.model_file.name, "model"), load, lambda _: 2 * self.model_file.size)

    @cached_property
    def findings(self) -> list[ModelFinding]:
        return [from_data(ModelFinding, data) for data in self.findings_data]

    def cached(self, name: str, compute: Callable[[], T]) -> T:
        """Cache a result under `name`. A finished run never changes, so nothing expires."""
        return cached((self.model_file.name, name) if self.model_file else None, compute)

    def sales(self, *columns: str) -> pd.DataFrame:
        """Read the sales that it used, with the named columns or else all of them."""
        with open_field_file(self.sales_file) as file:
            return read_run_sales(file, list(columns) or None)


def finished_runs(project_id: int) -> models.QuerySet[Run]:
    """Return the project's runs whose calibration succeeded."""
    return Run.objects.filter(project=project_id, number__isnull=False)


def class_runs(property_class: PropertyClass) -> models.QuerySet[Run]:
    """Return a class's Model 1 to n."""
    return property_class.runs.filter(number__isnull=False)
