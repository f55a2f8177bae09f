"""Single sign-on, by OpenID Connect. Authlib sees to the state, PKCE, the nonce and the token."""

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
from models_app.accounts.services import connect
from models_app.accounts.views.sign_in import enter, invited
from models_app.core.models.audit_event import Kind, record
from models_app.core.models.user import User
from models_app.core.pages import number, public_address

logger = logging.getLogger(__name__)
_PURPOSE = "sso purpose"


@cache
def _client(provider: Any) -> Any:
    from authlib.integrations.django_client import OAuth  # slow to load, and seldom wanted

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
def _provider() -> Iterator[Any]:
    if not settings.OIDC:
        raise Http404
    try:
        yield _client(settings.OIDC)
    except Exception as error:  # of the network, of OAuth or of the token: each means no
        logger.warning("Single sign-on failed: %r", error)
        raise AppraisalError(
            "Single sign-on did not succeed. Try again. If it goes on, tell your IT staff, "
            "who will find the cause in the server's log."
        ) from error


def start(request: HttpRequest) -> HttpResponse:
    """Asked by htmx, since the content security policy lets no form lead to another host."""
    back = public_address(request, reverse("sso_return"))
    with _provider() as client:
        there = client.authorize_redirect(request, back).url
    purpose = {key: request.POST.get(key, "")[:2_000] for key in ("next", "invited", "token")}
    request.session[_PURPOSE] = purpose | {"connecting": request.user.pk}
    return HttpResponseClientRedirect(there)


def finish(request: HttpRequest) -> HttpResponse:
    purpose = request.session.pop(_PURPOSE, {})
    try:
        with _provider() as client:
            claims = client.authorize_access_token(request)["userinfo"]
        user = _account(request, purpose, claims)
    except AppraisalError as error:
        record(None, Kind.SIGN_IN, "Failed to sign in by single sign-on")
        messages.error(request, str(error))
        return redirect("password" if request.user.is_authenticated else "sign_in")
    then = purpose.get("next", "")
    safe = then.startswith("/") and url_has_allowed_host_and_scheme(then, None)
    return enter(request, user, "by single sign-on", then if safe else "home")


@transaction.atomic
def _account(request: HttpRequest, purpose: dict[str, Any], claims: Any) -> User:
    """An identity joins an account only with proof of both: a sign-in, or a password link."""
    assert settings.OIDC
    issuer, subject = settings.OIDC.issuer, str(claims["sub"])
    if purpose.get("token"):
        if (user := invited(number(purpose["invited"]), purpose["token"])) is None:
            raise AppraisalError("That link no longer works. Ask for a new one.")
    elif isinstance(request.user, User) and purpose.get("connecting") == request.user.pk:
        user = request.user
    elif user := User.objects.filter(identity__issuer=issuer, identity__subject=subject).first():
        if not user.is_active:
            raise AppraisalError("Your account here is deactivated. Ask an office administrator.")
        return user
    elif settings.OIDC.admits_newcomers:
        user = _newcomer(claims)
    else:
        raise AppraisalError(
            "No account here is connected to that sign-on. Sign in with your password and connect "
            "it on your account's page, or ask an office administrator for a link."
        )
    connect(user, issuer, subject)
    messages.success(request, "Your account is connected to single sign-on.")
    return user


def _newcomer(claims: Any) -> User:
    """In no project yet. A name that is taken gets a number, and never the account."""
    wanted = User.normalize_username(str(claims.get("preferred_username") or claims["sub"]))
    stem = re.sub(r"[^\w.@+-]", "", wanted)[:140] or "user"
    names = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
    return User.objects.create_user(
        next(name for name in names if not User.objects.filter(username__iexact=name).exists())
    )
