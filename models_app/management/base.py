"""The base class of this application's management commands."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError

from appraisal.errors import AppraisalError
from models_app.core.audit_context import AuditContext, use_audit_context


class AuditedCommand(BaseCommand):
    """Names itself in the audit trail, and shows an AppraisalError without a traceback."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            with use_audit_context(AuditContext(via="appraisal manage")):
                return super().execute(*args, **options)
        except AppraisalError as error:
            raise CommandError(str(error)) from error
