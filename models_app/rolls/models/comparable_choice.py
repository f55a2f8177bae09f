"""The record of the comparable sales that an appraiser chose for a parcel."""

from django.conf import settings
from django.db import models

from models_app.modeling.models import Run


class ComparableChoice(models.Model):
    """The sales that an appraiser picked to defend a parcel's value. They do not move the value."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    parcel = models.TextField()
    rows = models.JSONField()  # row numbers in the run's sales file
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint("run", "parcel", name="comparables_once"),)

    def __str__(self) -> str:
        return self.parcel
