"""Export layouts that a project has saved."""

from typing import Any

from django.conf import settings
from django.db import models

from appraisal.exports import ExportLayout
from appraisal.serialization import from_data
from models_app.core.models.project import Project


class SavedLayout(models.Model):
    """A named export layout. `data` is its stored form."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="layouts")
    name = models.CharField(max_length=120)
    data: Any = models.JSONField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    saved = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ("name",)
        constraints = (models.UniqueConstraint("project", "name", name="layout_name_once"),)

    def __str__(self) -> str:
        return self.name

    @property
    def layout(self) -> ExportLayout:
        return from_data(ExportLayout, self.data)
