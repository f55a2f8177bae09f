"""Browsers in which a person has signed in before.

Each has limits of its own, so that a stranger at the same address cannot use them up.
"""

import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from models_app.accounts.models.attempt import disguised

_COOKIE = "appraisal_browser"
_SECONDS = 365 * 24 * 3600


def remember(response: HttpResponse, username: str) -> None:
    response.set_signed_cookie(
        _COOKIE,
        f"{disguised(username)}.{secrets.token_hex(8)}",
        max_age=_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def familiar(request: HttpRequest) -> tuple[str, str]:
    """Its last user's disguised name, and its own mark. Both are empty for a strange browser."""
    name, _, mark = (request.get_signed_cookie(_COOKIE, "", max_age=_SECONDS) or "").partition(".")
    return name, mark
