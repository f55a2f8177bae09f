from django.conf import settings
from django.db import models, transaction

from models_app.core.models.audit_event import Kind, record
from models_app.core.models.user import User
from models_app.modeling.models import Run


class ComparableChoice(models.Model):
    """The sales that an appraiser picked to defend a parcel's value. They do not move the value."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    parcel = models.TextField()
    rows = models.JSONField()  # of the run's sales file
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint("run", "parcel", name="comparables_once"),)

    def __str__(self) -> str:
        return self.parcel


@transaction.atomic
def choose_comparables(run: Run, parcel: str, rows: list[int], author: User) -> None:
    """No rows means the usual sales."""
    own = ComparableChoice.objects.filter(run=run, parcel=parcel)
    before, after = (
        ", ".join(map(str, each)) or "the usual sales"
        for each in (own.values_list("rows", flat=True).first() or [], rows)
    )
    what = f"Chose the comparables of parcel {parcel}, for {run.title}"
    change = ("Rows of the sales file", before, after)
    record(run.project, Kind.VALUES, what, [change], ("comparables", run.pk, parcel))
    own.delete()
    if rows:
        ComparableChoice.objects.create(run=run, parcel=parcel, rows=rows, author=author)
