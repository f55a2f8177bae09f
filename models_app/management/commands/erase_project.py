from argparse import ArgumentParser
from typing import Any

from django.core.files.storage import default_storage
from django.core.management.base import BaseCommand, CommandError

from appraisal.errors import AppraisalError
from models_app.core.models.audit_event import Origin, coming_from
from models_app.core.models.project import Project
from models_app.management.erasure import contents_of, erase, files_of


class Command(BaseCommand):
    help = "List the deleted projects, or erase one for good and free its disk space."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("number", type=int, nargs="?", help="from the list")
        parser.add_argument("name", nargs="?", help="the project's name, to confirm it")
        parser.add_argument("--even-if-signed", action="store_true", help="signed rolls too")

    def handle(self, *args: Any, number: int | None, name: str | None, **options: Any) -> None:
        if number is None:
            self.stdout.write(_listing())
            return
        if (project := Project.objects.filter(pk=number, name=name).first()) is None:
            raise CommandError(f"Give both a project's number and its exact name.\n{_listing()}")
        size = _size(project)
        try:
            with coming_from(Origin(via="appraisal manage")):
                erase(project, options["even_if_signed"])
        except AppraisalError as error:
            raise CommandError(str(error)) from error
        self.stdout.write(f"Erased {project}, and freed {size}. Its history stays.")


def _size(project: Project) -> str:
    return f"{sum(map(default_storage.size, files_of(project))) / 1e6:,.1f} MB"


def _listing() -> str:
    """With any whose erasure was cut short."""
    lines = [
        f'{project.pk} "{project}": {contents_of(project)}, {_size(project)}'
        for project in Project.objects.exclude(deleted=None).order_by("pk")
        if not project.erased or files_of(project)
    ]
    return "\n".join(["Deleted projects:", *lines]) if lines else "No deleted project is left."
