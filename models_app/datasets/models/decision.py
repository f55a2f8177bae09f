"""The Decision model."""

from functools import cached_property
from typing import Any, TypeAlias

from django.conf import settings
from django.db import models

from appraisal.preparation import Edit
from appraisal.sales import Screen
from appraisal.serialization import from_data, to_data
from appraisal.trends import TimeAdjustment
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass
from models_app.core.models.user import User

SampleStep: TypeAlias = Edit | Screen | TimeAdjustment
_STEP_TYPES: dict[str, Any] = {"edits": Edit, "screens": Screen, "time": TimeAdjustment}


class Decision(models.Model):
    """An edit, screening rule or time adjustment. Undoing it does not delete it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="decisions")
    # None if every class shares it.
    property_class = models.ForeignKey(
        PropertyClass, models.CASCADE, null=True, related_name="decisions"
    )
    kind = models.CharField(max_length=20, choices=[(kind, kind) for kind in _STEP_TYPES])
    data = models.JSONField()
    from_roles = models.BooleanField(default=False)  # the rule on the validity column's codes
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    created = models.DateTimeField(auto_now_add=True)
    undone = models.DateTimeField(null=True)
    undone_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return str(self.step.describe())

    @classmethod
    def from_step(cls, project: Project, step: SampleStep, author: User | None) -> "Decision":
        """Return an unsaved decision that holds the step."""
        kind = "edits" if hasattr(step, "edit") else "screens"
        if isinstance(step, TimeAdjustment):
            kind = "time"
        return cls(project=project, kind=kind, data=to_data(step), author=author)

    @cached_property
    def step(self) -> Any:
        return from_data(_STEP_TYPES[self.kind], self.data)
