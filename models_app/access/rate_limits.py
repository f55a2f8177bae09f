"""The limit on requests a minute. Each web server counts for itself, in memory."""

import time

from django.conf import settings
from django.core.cache import caches
from django.http import HttpRequest

from models_app.access.rights import Visit
from models_app.accounts.browsers import familiar
from models_app.core.errors import TooManyError
from models_app.core.models.audit_event import origin


def count_request(request: HttpRequest, visit: Visit) -> None:
    if visit.user:
        who = f"token:{visit.token.pk}" if visit.token else f"user:{visit.user.pk}"
        most = settings.REQUESTS_A_MINUTE
    else:
        who = f"stranger:{familiar(request)[0] or origin().address}"
        most = settings.STRANGERS_REQUESTS_A_MINUTE
    minute, second = divmod(int(time.time()), 60)
    counts, key = caches["rates"], f"{who}:{minute}"
    if not counts.add(key, 1, 120) and counts.incr(key) > most:
        raise TooManyError(
            f"That is more than {most:,} requests in a minute. Try again in a minute.", 60 - second
        )
