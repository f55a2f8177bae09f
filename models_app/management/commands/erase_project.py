"""`appraisal manage erase_project [NUMBER NAME]`."""

from argparse import ArgumentParser
from typing import Any

from django.core.files.storage import default_storage

from appraisal.errors import AppraisalError
from models_app.core.models.project import Project
from models_app.core.stored_files import list_project_files
from models_app.management.base import AuditedCommand
from models_app.management.erasure import describe_contents, erase_project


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
        erase_project(project, options["even_if_signed"])
        return f"Erased {project}, and freed {size}. Its history stays."


def _describe_size(project: Project) -> str:
    return f"{sum(map(default_storage.size, list_project_files(project))) / 1e6:,.1f} MB"


def _list_deleted() -> str:
    lines = [
        f'{project.pk} "{project}": {describe_contents(project)}, {_describe_size(project)}'
        for project in Project.objects.exclude(deleted=None).order_by("pk")
        if not project.erased or list_project_files(project)  # an erasure may have been cut short
    ]
    return "\n".join(["Deleted projects:", *lines]) if lines else "No deleted project is left."
