"""The project, to which every dataset, model and roll belongs."""

from django.db import models
from django.urls import reverse

from appraisal.ratios import RatioStandard, guess_property_class
from appraisal.reports import ReportStatements
from appraisal.serialization import from_data


class Project(models.Model):
    """One revaluation: a property class in a jurisdiction, with a valuation date."""

    name = models.CharField(max_length=120)
    jurisdiction = models.CharField(max_length=120, blank=True)
    property_class = models.CharField(max_length=120, blank=True)
    valuation_date = models.DateField(null=True, blank=True)
    is_sample = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    deleted = models.DateTimeField(null=True)  # nobody can open it, but it can be restored
    erased = models.DateTimeField(null=True)  # only its name and its audit trail are left
    created = models.DateTimeField(auto_now_add=True)
    standard_data = models.JSONField(null=True)  # None until someone sets the ranges
    statements_data = models.JSONField(default=dict)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("data", args=[self.pk])

    @property
    def standard(self) -> RatioStandard:
        """The ranges that its ratio studies must meet, and the legal assessment level."""
        if self.standard_data is None:
            return RatioStandard(property_class=guess_property_class(self.property_class))
        return from_data(RatioStandard, self.standard_data)

    @property
    def statements(self) -> ReportStatements:
        """The text that the office has written for its reports."""
        return from_data(ReportStatements, self.statements_data)


def lock_project(project_id: int) -> Project:
    """Lock a project's row until the transaction ends, and return its current state."""
    return Project.objects.select_for_update(no_key=True).get(pk=project_id)
