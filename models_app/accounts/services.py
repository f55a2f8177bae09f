"""What an office administrator does to accounts."""

from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.urls import reverse

from appraisal.errors import AppraisalError
from models_app.accounts.models.identity import Identity
from models_app.core.models.audit_event import Kind, record
from models_app.core.models.user import User


def password_link(user: User) -> str:
    """It works for a day, and only until the person next signs in."""
    if not user.is_active:
        raise AppraisalError(f"{user} is deactivated. Reactivate the account first.")
    record(None, Kind.ACCOUNTS, f"Made a password link for {user}")
    return reverse("password_link", args=[user.pk, default_token_generator.make_token(user)])


def _check_not_the_last(user: User) -> None:
    """Locks them all, so that two administrators cannot remove each other at once."""
    administrators = User.objects.filter(is_superuser=True, is_active=True).order_by("pk")
    if list(administrators.select_for_update(no_key=True)) == [user]:
        raise AppraisalError(f"{user} is the last office administrator. Appoint another first.")


@transaction.atomic
def set_office_administrator(user: User, wanted: bool) -> None:
    if not wanted:
        _check_not_the_last(user)
    user.is_superuser = wanted
    user.save(update_fields=["is_superuser"])
    said = "is now" if wanted else "is no longer"
    record(None, Kind.ACCOUNTS, f"{user} {said} an office administrator")


@transaction.atomic
def deactivate(user: User) -> None:
    """Sessions and links are tied to the password, so they do not revive with the account."""
    _check_not_the_last(user)
    user.is_active = False
    user.set_unusable_password()
    user.save(update_fields=["is_active", "password"])
    record(None, Kind.ACCOUNTS, f"Deactivated {user}")
    for token in user.tokens.all():
        token.revoke()


@transaction.atomic
def reactivate(user: User) -> None:
    user.is_active = True
    user.save(update_fields=["is_active"])
    record(None, Kind.ACCOUNTS, f"Reactivated {user}")


@transaction.atomic
def connect(user: User, issuer: str, subject: str) -> None:
    if Identity.objects.filter(issuer=issuer, subject=subject).exclude(user=user).exists():
        raise AppraisalError("That single sign-on belongs to another account here.")
    identity, _ = Identity.objects.update_or_create(
        {"issuer": issuer, "subject": subject}, user=user
    )
    record(None, Kind.ACCOUNTS, f"Connected {user} to single sign-on, as {identity}", by=user.pk)


@transaction.atomic
def disconnect(user: User) -> None:
    if Identity.objects.filter(user=user).delete()[0]:
        record(None, Kind.ACCOUNTS, f"Disconnected {user} from single sign-on")
