from functools import cached_property

from django.db import models
from django.urls import reverse

from appraisal.exports.cama import ControlTotals
from appraisal.serial import from_data
from appraisal.valuation.setting import Appraisal
from appraisal.valuation.totals import Totals
from models_app.models.dataset import Dataset
from models_app.models.outcome import Numbered, stored_name
from models_app.models.run import Run


class Roll(Numbered):
    """The values of a parcel population from a run."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="rolls")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="rolls")
    aliases = models.JSONField(default=dict)  # the model's name for a column: the dataset's
    ids = models.JSONField(default=list)  # the dataset's id role when it was valued
    totals_data = models.JSONField(null=True)
    control_data = models.JSONField(null=True)
    ledger = models.FileField(upload_to=stored_name)
    all_parcels_csv = models.FileField(upload_to=stored_name)
    values_only_csv = models.FileField(upload_to=stored_name)

    def __str__(self) -> str:
        return f"Roll {self.number}" if self.number else "Next roll"

    def get_absolute_url(self) -> str:
        return reverse("roll", args=[self.project_id, self.pk])

    @cached_property
    def control(self) -> ControlTotals:
        return from_data(ControlTotals, self.control_data)

    @property
    def appraisal(self) -> Appraisal:
        return Appraisal(self.run.model, tuple(self.ids))

    @cached_property
    def totals(self) -> Totals:
        return from_data(Totals, self.totals_data)
