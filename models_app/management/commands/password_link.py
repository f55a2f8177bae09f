"""`appraisal manage password_link USERNAME`."""

from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from appraisal.errors import AppraisalError
from models_app.accounts.services import make_password_link
from models_app.core.models.user import User
from models_app.management.base import AuditedCommand


class Command(AuditedCommand):
    help = "Print a one-time link with which a locked-out user sets a new password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> str:
        user = User.objects.filter(username=username).first()
        if user is None:
            administrators = User.objects.filter(is_superuser=True, is_active=True)
            names = ", ".join(map(str, administrators)) or "none"
            raise AppraisalError(f'There is no user "{username}". Office administrators: {names}.')
        return f"{settings.PUBLIC_URL or 'http://127.0.0.1:8000'}{make_password_link(user)}"
