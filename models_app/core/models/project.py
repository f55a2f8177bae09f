"""The project, to which every dataset, model and roll belongs."""

from typing import Any

from django.db import models, transaction
from django.urls import reverse

from appraisal.reports import ReportStatements
from appraisal.serialization import from_data


class Project(models.Model):
    """One jurisdiction's revaluation, with one valuation date."""

    name = models.CharField(max_length=120)
    jurisdiction = models.CharField(max_length=120, blank=True)
    property_class = models.CharField(max_length=120, blank=True)  # names its only class
    valuation_date = models.DateField(null=True, blank=True)
    is_sample = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    deleted = models.DateTimeField(null=True)  # nobody can open it, but it can be restored
    erased = models.DateTimeField(null=True)  # only its name and its audit trail are left
    created = models.DateTimeField(auto_now_add=True)
    statements_data = models.JSONField(default=dict)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        """For a new project, also make its first property class."""
        is_new = self._state.adding
        with transaction.atomic():
            super().save(*args, **kwargs)
            if is_new:
                self.classes.create()

    def get_absolute_url(self) -> str:
        return reverse("data", args=[self.pk])

    @property
    def has_several_classes(self) -> bool:
        return self.classes.count() > 1

    @property
    def statements(self) -> ReportStatements:
        """The text that the office has written for its reports."""
        return from_data(ReportStatements, self.statements_data)


def lock_project(project_id: int) -> Project:
    """Lock a project's row until the transaction ends, and return its current state."""
    return Project.objects.select_for_update(no_key=True).get(pk=project_id)
