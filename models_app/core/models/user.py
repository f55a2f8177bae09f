from typing import Any

from django.contrib.auth.models import AbstractUser
from django.core import signing
from django.db import transaction

from models_app.core.models.audit_event import Kind, record

_SETUP_SALT = "first administrator"
_SETUP_SECONDS = 24 * 3600


class User(AbstractUser):
    def save(self, *args: Any, **kwargs: Any) -> None:
        """Recorded here, so that Django's own commands are on the trail too."""
        # Django leaves `_password` unset when it only strengthens the hash.
        adding, new_password = self._state.adding, getattr(self, "_password", None)
        with transaction.atomic():
            super().save(*args, **kwargs)
            if adding:
                what = "office administrator" if self.is_superuser else "user"
                record(None, Kind.ACCOUNTS, f"Added the {what} {self}")
            elif new_password:
                record(None, Kind.ACCOUNTS, f"Set a new password for {self}")


def setup_token() -> str:
    return signing.dumps("setup", salt=_SETUP_SALT)


def may_set_up(token: str) -> bool:
    """The link lasts a day, and only until the first account exists."""
    try:
        signing.loads(token, salt=_SETUP_SALT, max_age=_SETUP_SECONDS)
    except signing.BadSignature:
        return False
    return not User.objects.exists()
