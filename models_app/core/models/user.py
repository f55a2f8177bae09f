"""The user model."""

from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import transaction

from models_app.core.models.audit_event import AuditKind, record_event


class User(AbstractUser):
    """An account. A superuser is called an office administrator on the pages."""

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Audit new accounts and passwords here, so that Django's own commands are covered."""
        is_new = self._state.adding
        new_password = getattr(self, "_password", None)  # unset if Django only upgrades the hash
        with transaction.atomic():
            super().save(*args, **kwargs)
            if is_new:
                role = "office administrator" if self.is_superuser else "user"
                record_event(None, AuditKind.ACCOUNTS, f"Added the {role} {self}")
            elif new_password:
                record_event(None, AuditKind.ACCOUNTS, f"Set a new password for {self}")
