"""Who is behind the current request or command, so that audit events can name them."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class AuditContext:
    """The source of the changes that are being made."""

    user_id: int | None = None
    via: str = ""  # the API, a token or a command; blank for a page
    ip_address: str = ""
    page_token: str = field(default_factory=lambda: secrets.token_hex(8))  # names one open page
    last_seen_edit: int | None = None  # the id of the latest edit event when that page was opened


_current: ContextVar[AuditContext | None] = ContextVar("audit_context", default=None)


def get_audit_context() -> AuditContext:
    """Return the current context, or a blank one outside any request or command."""
    return _current.get() or AuditContext(page_token="")


@contextmanager
def use_audit_context(context: AuditContext) -> Iterator[None]:
    token = _current.set(context)
    try:
        yield
    finally:
        _current.reset(token)
