"""`appraisal manage erase_project [NUMBER NAME]`. Only the name and the audit trail are left."""

from argparse import ArgumentParser
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from appraisal import formatting
from appraisal.errors import AppraisalError
from models_app.accounts.models import Token
from models_app.automatic.models import AutomaticValuation
from models_app.batch.models import Revaluation
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import Project, lock_project
from models_app.core.stored_files import list_project_files
from models_app.datasets.models.dataset import Dataset
from models_app.management.base import AuditedCommand
from models_app.modeling.models import Run
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll

# Each depends only on those after it, and on older records of its own model.
_DELETION_ORDER = (Output, Revaluation, AutomaticValuation, Amendment, Roll, Run, Dataset)


class Command(AuditedCommand):
    help = "List the deleted projects, or erase one for good and free its disk space."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("number", type=int, nargs="?", help="from the list")
        parser.add_argument("name", nargs="?", help="the project's name, to confirm it")
        parser.add_argument("--even-if-signed", action="store_true", help="erase signed rolls too")

    def handle(self, *args: Any, number: int | None, name: str | None, **options: Any) -> str:
        if number is None:
            return _list_deleted()
        project = Project.objects.filter(pk=number, name=name).first()
        if project is None:
            raise AppraisalError(f"Give a project's number and its exact name.\n{_list_deleted()}")
        size = _describe_size(project)
        # The records go first, so that an interrupted erasure can be run again.
        _erase_records(project.pk, options["even_if_signed"])
        for file_name in list_project_files(project):
            default_storage.delete(file_name)
        return f"Erased {project}, and freed {size}. Its history stays."


@transaction.atomic
def _erase_records(project_id: int, even_if_signed: bool) -> None:
    project = lock_project(project_id)
    if project.erased:
        return
    if not project.deleted:
        raise AppraisalError(f"{project} is in use. Delete it first, under its Settings.")
    if not even_if_signed and project.rolls.exclude(signed=None).exists():
        raise AppraisalError(
            f"{project} has a signed roll, which the law may require you to keep. "
            "To erase that too, add --even-if-signed."
        )
    description = f"Erased the project, with its {_describe_contents(project)}"
    record_event(project, AuditKind.PROJECT, description)
    for model in _DELETION_ORDER:
        records = model.objects.filter(project=project)
        for pk in list(records.order_by("-pk").values_list("pk", flat=True)):
            records.filter(pk=pk).delete()  # a queryset's delete skips JobResult.delete's checks
    for token in Token.objects.filter(project=project):
        token.revoke()
    for related in (project.decisions, project.layouts, project.jobs, project.memberships):
        related.all().delete()
    project.classes.all().delete()
    project.erased = timezone.now()
    project.statements_data = {}
    project.save()


def _describe_contents(project: Project) -> str:
    tables = formatting.pluralize(project.datasets.count(), "table")
    runs = formatting.pluralize(project.runs.count(), "model")
    rolls = formatting.pluralize(project.rolls.count(), "roll")
    if signed := project.rolls.exclude(signed=None).count():
        rolls += f" ({signed:,} signed)"
    return f"{tables}, {runs} and {rolls}"


def _describe_size(project: Project) -> str:
    return f"{sum(map(default_storage.size, list_project_files(project))) / 1e6:,.1f} MB"


def _list_deleted() -> str:
    lines = [
        f'{project.pk} "{project}": {_describe_contents(project)}, {_describe_size(project)}'
        for project in Project.objects.exclude(deleted=None).order_by("pk")
        if not project.erased or list_project_files(project)  # an erasure may have been cut short
    ]
    return "\n".join(["Deleted projects:", *lines]) if lines else "No deleted project is left."
