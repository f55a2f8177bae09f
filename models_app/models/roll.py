from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq
from django.db import models
from django.urls import reverse

from appraisal.exports.cama import ControlTotals
from appraisal.serial import from_data
from appraisal.valuation.setting import Appraisal
from appraisal.valuation.totals import Totals
from models_app.models.dataset import Dataset
from models_app.models.outcome import Numbered, opened, stored_name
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

    def final_values(self, *columns: str) -> pa.Table:
        """Of row, parcel, value, prior, status and neighbourhood. Read these here, not in `ledger`.

        They are as they stand after overrides and changes, in order of row. A parcel that a file
        of changes added has a row past the dataset's last, and a retired one has none.
        """
        with opened(self.ledger) as file:
            return pq.read_table(file, columns=list(columns))
