from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from appraisal.errors import AppraisalError
from models_app.accounts.services import password_link
from models_app.core.models.audit_event import Origin, coming_from
from models_app.core.models.user import User


class Command(BaseCommand):
    help = "Print a one-time link with which a locked-out user sets a new password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        if (user := User.objects.filter(username=username).first()) is None:
            known = User.objects.filter(is_superuser=True, is_active=True)
            raise CommandError(
                f'There is no user "{username}". '
                f"Office administrators: {', '.join(map(str, known)) or 'none'}."
            )
        try:
            with coming_from(Origin(via="appraisal manage")):
                link = password_link(user)
        except AppraisalError as error:
            raise CommandError(str(error)) from error
        self.stdout.write(f"{settings.PUBLIC_URL or 'http://127.0.0.1:8000'}{link}")
