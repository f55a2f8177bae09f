"""The waitress web server, set to trust one proxy and to refuse large anonymous uploads."""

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

from models_app.accounts.models import parse_bearer_secret, valid_tokens

_MAX_ANONYMOUS_BYTES = 2**22  # above any form, so that an expired session gets the sign-in page


def create_server(application: Any, **options: Any) -> Any:
    listeners: dict[int, Any] = {}
    server = waitress.server.create_server(
        application,
        listeners,
        trusted_proxy=settings.TRUSTED_PROXY,
        trusted_proxy_headers="x-forwarded-for",
        # X-Forwarded-Proto is left for Django. A client that forges it harms only itself.
        clear_untrusted_proxy_headers=False,
        **options,
    )
    for listener in listeners.values():
        listener.channel_class = _UploadLimitChannel
    return server


class _UploadLimitParser(HTTPRequestParser):
    """Checks the sender at the headers, since waitress spools a whole body before Django runs."""

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        may_be_large = self.chunked or self.content_length >= _MAX_ANONYMOUS_BYTES
        if may_be_large and not _is_authenticated(self.headers):
            self.adj = copy.copy(self.adj)  # waitress's settings, which all requests share
            self.adj.max_request_body_size = _MAX_ANONYMOUS_BYTES


class _UploadLimitChannel(HTTPChannel):
    parser_class = _UploadLimitParser


def _is_authenticated(headers: Any) -> bool:
    session_id = parse_cookie(headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME, "")
    secret = parse_bearer_secret(headers.get("AUTHORIZATION", ""))
    try:
        if secret and valid_tokens(secret).exists():
            return True
        sessions = import_module(settings.SESSION_ENGINE)
        return session_id.isalnum() and SESSION_KEY in sessions.SessionStore(session_id)
    except DatabaseError:
        return False
    finally:
        connection.close()
