"""The limit on requests per minute. Each web server keeps its own counts, in memory."""

import time

from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest

from models_app.access.permissions import RequestAccess
from models_app.accounts.throttling import read_device_cookie
from models_app.core.audit_context import get_audit_context
from models_app.core.errors import RateLimitError


def check_rate_limit(request: HttpRequest, access: RequestAccess) -> None:
    """Count the request, and raise RateLimitError if its sender is over this minute's limit."""
    if access.user:
        sender = f"token:{access.token.pk}" if access.token else f"user:{access.user.pk}"
        limit = settings.REQUESTS_PER_MINUTE
    else:
        username_hash, _ = read_device_cookie(request)
        sender = f"anonymous:{username_hash or get_audit_context().ip_address}"
        limit = settings.ANONYMOUS_REQUESTS_PER_MINUTE
    minute, second = divmod(int(time.time()), 60)
    key = f"{sender}:{minute}"
    if not cache.add(key, 1, timeout=120) and cache.incr(key) > limit:
        message = f"That is more than {limit:,} requests in a minute. Try again in a minute."
        raise RateLimitError(message, retry_after=60 - second)
