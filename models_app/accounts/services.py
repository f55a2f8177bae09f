"""One-time links, and the changes that an office administrator makes to accounts."""

from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.db import transaction
from django.urls import reverse

from appraisal.errors import AppraisalError
from models_app.accounts.models import Identity
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.user import User

_SETUP_SALT = "first administrator"


def make_setup_link() -> str:
    """Return the path of the page that creates the first administrator."""
    return reverse("setup", args=[signing.dumps("setup", salt=_SETUP_SALT)])


def is_valid_setup_token(token: str) -> bool:
    """Return whether the token is under a day old, and there is still no account."""
    try:
        signing.loads(token, salt=_SETUP_SALT, max_age=24 * 3600)
    except signing.BadSignature:
        return False
    return not User.objects.exists()


def make_password_link(user: User) -> str:
    """Return the path of a link that works for a day, or until the user next signs in."""
    if not user.is_active:
        raise AppraisalError(f"{user} is deactivated. Reactivate the account first.")
    record_event(None, AuditKind.ACCOUNTS, f"Made a password link for {user}")
    return reverse("password_link", args=[user.pk, default_token_generator.make_token(user)])


def check_password_link(user_id: int, token: str) -> User | None:
    """Return the user that a password link is for, or None if the link no longer works."""
    user = User.objects.filter(pk=user_id, is_active=True).first()
    return user if default_token_generator.check_token(user, token) else None


def _check_not_last_administrator(user: User) -> None:
    # The lock stops two administrators from removing each other at the same moment.
    administrators = User.objects.filter(is_superuser=True, is_active=True).order_by("pk")
    if list(administrators.select_for_update(no_key=True)) == [user]:
        raise AppraisalError(f"{user} is the last office administrator. Appoint another first.")


@transaction.atomic
def set_office_administrator(user: User, is_administrator: bool) -> None:
    if not is_administrator:
        _check_not_last_administrator(user)
    user.is_superuser = is_administrator
    user.save(update_fields=["is_superuser"])
    verb = "is now" if is_administrator else "is no longer"
    record_event(None, AuditKind.ACCOUNTS, f"{user} {verb} an office administrator")


@transaction.atomic
def deactivate_user(user: User) -> None:
    """Shut a user out. Clearing the password also ends their sessions and links for good."""
    _check_not_last_administrator(user)
    user.is_active = False
    user.set_unusable_password()
    user.save(update_fields=["is_active", "password"])
    record_event(None, AuditKind.ACCOUNTS, f"Deactivated {user}")
    for token in user.tokens.all():
        token.revoke()


@transaction.atomic
def reactivate_user(user: User) -> None:
    user.is_active = True
    user.save(update_fields=["is_active"])
    record_event(None, AuditKind.ACCOUNTS, f"Reactivated {user}")


@transaction.atomic
def connect_identity(user: User, issuer: str, subject: str) -> None:
    fields = {"issuer": issuer, "subject": subject}
    if Identity.objects.filter(**fields).exclude(user=user).exists():
        raise AppraisalError("That single sign-on belongs to another account here.")
    identity, _ = Identity.objects.update_or_create(fields, user=user)
    description = f"Connected {user} to single sign-on, as {identity}"
    record_event(None, AuditKind.ACCOUNTS, description, user_id=user.pk)


@transaction.atomic
def disconnect_identity(user: User) -> None:
    deleted, _ = Identity.objects.filter(user=user).delete()
    if deleted:
        record_event(None, AuditKind.ACCOUNTS, f"Disconnected {user} from single sign-on")
