"""The record of one press of Value everything."""

from dataclasses import dataclass

from django.db import models
from django.urls import reverse

from appraisal.automatic import AutomaticDecision
from appraisal.serialization import from_data, to_data
from models_app.jobs.models.job_result import JobResult
from models_app.rolls.models.roll import Roll


@dataclass(frozen=True)
class LinkedDecision:
    """A decision, with the address of the page that changes it."""

    decision: AutomaticDecision
    url: str
    is_lasting: bool = False  # it is made only once, so each later press lists it too


class AutomaticValuation(JobResult):
    """A pass from the project's files to a draft roll. Each step is saved as it is done."""

    roll = models.ForeignKey(Roll, models.SET_NULL, null=True, related_name="+")
    decisions_data = models.JSONField(default=list)
    # By class id, the approach and rules that it set. If they differ now, someone changed them.
    class_settings = models.JSONField(default=dict)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return "valuing everything"

    def get_absolute_url(self) -> str:
        return reverse("value_everything", args=[self.project_id])

    @property
    def decisions(self) -> list[LinkedDecision]:
        return [from_data(LinkedDecision, data) for data in self.decisions_data]

    def add_decisions(
        self, decisions: list[AutomaticDecision], url: str, lasting: bool = False
    ) -> None:
        """Add those that it does not have yet, and save them."""
        linked = [to_data(LinkedDecision(decision, url, lasting)) for decision in decisions]
        self.decisions_data += [data for data in linked if data not in self.decisions_data]
        self.save(update_fields=["decisions_data"])
