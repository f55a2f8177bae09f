"""Erasing a deleted project for good. Only its name and its append-only trail stay."""

from contextlib import suppress

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from appraisal import formatting
from appraisal.errors import AppraisalError
from models_app.accounts.models.token import Token
from models_app.batch.models import Revaluation
from models_app.core.models.audit_event import Kind, record
from models_app.core.models.project import Project, lock
from models_app.datasets.models.dataset import Dataset
from models_app.modeling.models import Run
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll

# Each rests only on those after it, and on older records of its own kind.
_OUTCOMES = (Output, Revaluation, Amendment, Roll, Run, Dataset)


def files_of(project: Project) -> list[str]:
    with suppress(FileNotFoundError):
        folder = f"project-{project.pk}"
        return [f"{folder}/{name}" for name in default_storage.listdir(folder)[1]]
    return []


def contents_of(project: Project) -> str:
    signed = project.rolls.exclude(signed=None).count()
    return (
        f"{formatting.pluralize(project.datasets.count(), 'table')}, "
        f"{formatting.pluralize(project.runs.count(), 'model')} and "
        f"{formatting.pluralize(project.rolls.count(), 'roll')}{f' ({signed:,} signed)' * bool(signed)}"
    )


def erase(project: Project, even_if_signed: bool = False) -> None:
    """The records go first, so that none is left without its file. A second call ends the work."""
    _erase_records(project.pk, even_if_signed)
    for name in files_of(project):
        default_storage.delete(name)


@transaction.atomic
def _erase_records(project_id: int, even_if_signed: bool) -> None:
    project = lock(project_id)
    if project.erased:
        return
    if not project.deleted:
        raise AppraisalError(f"{project} is in use. Delete it first, under its Settings.")
    if not even_if_signed and project.rolls.exclude(signed=None).exists():
        raise AppraisalError(
            f"{project} has a signed roll, which the law may require you to keep. "
            "To erase that too, add --even-if-signed."
        )
    record(project, Kind.PROJECT, f"Erased the project, with its {contents_of(project)}")
    for model in _OUTCOMES:
        own = model.objects.filter(project=project)
        for pk in list(own.order_by("-pk").values_list("pk", flat=True)):
            own.filter(pk=pk).delete()
    for token in Token.objects.filter(project=project):
        token.revoke()
    for rest in (project.decisions, project.layouts, project.jobs, project.memberships):
        rest.all().delete()
    project.erased, project.standard_data, project.statements_data = timezone.now(), None, {}
    project.save()
