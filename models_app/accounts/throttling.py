"""Limits on password guessing.

A browser in which a user has signed in gets a device cookie. Its attempts are counted separately,
so that someone guessing from the same IP address cannot lock that user out.
"""

import datetime as dt
import math
import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from appraisal import formatting
from models_app.accounts.models import SignInAttempt
from models_app.core.audit_context import get_audit_context
from models_app.core.errors import RateLimitError

_WINDOW = dt.timedelta(minutes=15)
_MAX_ATTEMPTS_PER_SOURCE = 5
_MAX_ATTEMPTS_FROM_UNKNOWN_DEVICES = 20
_DEVICE_COOKIE = "appraisal_browser"
_COOKIE_SECONDS = 365 * 24 * 3600


def _hash_username(username: str) -> str:
    """Hash what was typed as a username, because people type their passwords there by mistake."""
    return salted_hmac("sign-in name", username, algorithm="sha256").hexdigest()


def set_device_cookie(response: HttpResponse, username: str) -> None:
    response.set_signed_cookie(
        _DEVICE_COOKIE,
        f"{_hash_username(username)}.{secrets.token_hex(8)}",
        max_age=_COOKIE_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def read_device_cookie(request: HttpRequest) -> tuple[str, str]:
    """Return the hash of the browser's last username and its device id, or two empty strings."""
    cookie = request.get_signed_cookie(_DEVICE_COOKIE, "", max_age=_COOKIE_SECONDS) or ""
    username_hash, _, device_id = cookie.partition(".")
    return username_hash, device_id


def record_attempt(request: HttpRequest, username: str) -> SignInAttempt:
    """Count a sign-in attempt, or raise RateLimitError if there have been too many.

    Call it before checking the password, so that simultaneous guesses all count.
    """
    SignInAttempt.objects.filter(created__lt=timezone.now() - _WINDOW).delete()
    cookie_hash, device_id = read_device_cookie(request)
    username_hash = _hash_username(username)
    known_device = cookie_hash == username_hash
    source = device_id if known_device else get_audit_context().ip_address
    similar = {"username_hash": username_hash, "known_device": known_device}
    attempt = SignInAttempt.objects.create(source=source, **similar)
    others = SignInAttempt.objects.filter(**similar).exclude(pk=attempt.pk).order_by("-created")
    limits = [(others.filter(source=source), _MAX_ATTEMPTS_PER_SOURCE)]
    if not known_device:
        limits.append((others, _MAX_ATTEMPTS_FROM_UNKNOWN_DEVICES))
    for attempts, limit in limits:
        if oldest := attempts[limit - 1 : limit].first():
            attempt.delete()
            seconds = math.ceil((oldest.created + _WINDOW - timezone.now()).total_seconds())
            wait = formatting.pluralize(math.ceil(seconds / 60), "minute")
            advice = f"Wait {wait}, or ask an office administrator for a new password link."
            raise RateLimitError(f"Too many wrong passwords. {advice}", seconds)
    return attempt


def clear_attempts(username: str, source: str | None = None) -> None:
    """Forget a user's failed attempts from one source, or by default from all."""
    attempts = SignInAttempt.objects.filter(username_hash=_hash_username(username))
    if source is not None:
        attempts = attempts.filter(source=source)
    attempts.delete()
