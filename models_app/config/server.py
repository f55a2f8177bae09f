"""The web server: which proxy it believes, and whose uploads it takes."""

import copy
from importlib import import_module
from typing import Any

import waitress.server
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.db import Error as DatabaseError, connection
from django.http import parse_cookie
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from models_app.accounts.models.token import bearer_secret, valid_tokens

ANYONE_MAY_SEND = 2**22  # bytes: above any form, so that a lapsed sign-in gets the sign-in page


def create_server(application: Any, **options: Any) -> Any:
    listeners: dict[int, Any] = {}
    server = waitress.server.create_server(
        application,
        listeners,
        trusted_proxy=settings.PROXY,
        trusted_proxy_headers="x-forwarded-for",
        # X-Forwarded-Proto is left for Django. To lie in it harms only the liar.
        clear_untrusted_proxy_headers=False,
        **options,
    )
    for listener in listeners.values():
        listener.channel_class = _Channel
    return server


class _Parser(HTTPRequestParser):
    """waitress spools a whole body before Django sees who sent it, so ask at the headers."""

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        may_be_large = self.chunked or self.content_length >= ANYONE_MAY_SEND
        if may_be_large and not _is_known(self.headers):
            self.adj = copy.copy(self.adj)
            self.adj.max_request_body_size = ANYONE_MAY_SEND


class _Channel(HTTPChannel):
    parser_class = _Parser


def _is_known(headers: Any) -> bool:
    key = parse_cookie(headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME, "")
    secret = bearer_secret(headers.get("AUTHORIZATION", ""))
    try:
        if secret and valid_tokens(secret).exists():
            return True
        sessions = import_module(settings.SESSION_ENGINE)
        return key.isalnum() and SESSION_KEY in sessions.SessionStore(key)
    except DatabaseError:
        return False
    finally:
        connection.close()
