"""Single sign-on by OpenID Connect. Authlib checks the state, PKCE, the nonce and the token."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from appraisal.errors import AppraisalError
from models_app.accounts.services import check_password_link, connect_identity
from models_app.accounts.views.sign_in import sign_in
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.user import User
from models_app.core.pages import absolute_url, parse_int

logger = logging.getLogger(__name__)
_SESSION_KEY = "sso purpose"  # what the user was doing when they left for the provider


@cache
def _register_client(provider: Any) -> Any:
    from authlib.integrations.django_client import OAuth  # slow to load, and seldom needed

    return OAuth().register(
        "office",
        client_id=provider.client_id,
        client_secret=provider.secret,
        issuer=provider.issuer,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile",
            "code_challenge_method": "S256",
            "default_timeout": 10,
        },
    )


@contextmanager
def _oauth_client() -> Iterator[Any]:
    """Yield the client, and turn any network, OAuth or token error into an AppraisalError."""
    if not settings.OIDC:
        raise Http404
    try:
        yield _register_client(settings.OIDC)
    except Exception as error:
        logger.warning("Single sign-on failed: %r", error)
        raise AppraisalError(
            "Single sign-on did not succeed. Try again. If it keeps failing, tell your IT staff, "
            "who will find the cause in the server's log."
        ) from error


def start_sso(request: HttpRequest) -> HttpResponse:
    """Redirect to the provider through htmx. The content security policy stops a form doing so."""
    return_url = absolute_url(request, reverse("sso_return"))
    with _oauth_client() as client:
        provider_url = client.authorize_redirect(request, return_url).url
    intent = {key: request.POST.get(key, "")[:2_000] for key in ("next", "invited", "token")}
    request.session[_SESSION_KEY] = intent | {"connecting": request.user.pk}
    return HttpResponseClientRedirect(provider_url)


def finish_sso(request: HttpRequest) -> HttpResponse:
    """Sign in the user whom the provider has sent back."""
    intent = request.session.pop(_SESSION_KEY, {})
    try:
        with _oauth_client() as client:
            claims = client.authorize_access_token(request)["userinfo"]
        user = _find_or_connect_user(request, intent, claims)
    except AppraisalError as error:
        record_event(None, AuditKind.SIGN_IN, "Failed to sign in by single sign-on")
        messages.error(request, str(error))
        return redirect("password" if request.user.is_authenticated else "sign_in")
    next_url = intent.get("next", "")
    is_local = next_url.startswith("/") and url_has_allowed_host_and_scheme(next_url, None)
    return sign_in(request, user, "by single sign-on", next_url if is_local else "home")


@transaction.atomic
def _find_or_connect_user(request: HttpRequest, intent: dict[str, Any], claims: Any) -> User:
    """Return the identity's user. Connecting an existing account takes a session or a link."""
    assert settings.OIDC
    issuer = settings.OIDC.issuer
    subject = str(claims["sub"])
    if intent.get("token"):
        user = check_password_link(parse_int(intent["invited"]), intent["token"])
        if user is None:
            raise AppraisalError("That link no longer works. Ask for a new one.")
    elif isinstance(request.user, User) and intent.get("connecting") == request.user.pk:
        user = request.user
    elif user := User.objects.filter(identity__issuer=issuer, identity__subject=subject).first():
        if not user.is_active:
            raise AppraisalError("Your account here is deactivated. Ask an office administrator.")
        return user
    elif settings.OIDC.creates_users:
        user = _create_user(claims)
    else:
        raise AppraisalError(
            "No account here is connected to that sign-on. Sign in with your password and connect "
            "it on your account's page, or ask an office administrator for a link."
        )
    connect_identity(user, issuer, subject)
    messages.success(request, "Your account is connected to single sign-on.")
    return user


def _create_user(claims: Any) -> User:
    """Create an account that is in no project. A username that is taken gets a number added."""
    preferred = User.normalize_username(str(claims.get("preferred_username") or claims["sub"]))
    stem = re.sub(r"[^\w.@+-]", "", preferred)[:140] or "user"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    unused = (name for name in names if not User.objects.filter(username__iexact=name).exists())
    return User.objects.create_user(next(unused))
