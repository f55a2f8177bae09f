"""What a person sees while the database or the disk is out of order."""

import errno
import logging

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

logger = logging.getLogger(__name__)


def outage(error: BaseException) -> str | None:
    """In words, if the fault is the machinery's, and so may pass."""
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    if full or "disk is full" in str(error) or "No space left" in str(error):
        return "The disk is full. Ask your IT staff to make room, then try again."
    if isinstance(error, OperationalError | InterfaceError):
        return "The database cannot be reached. Try again in a moment."
    return None


def unavailable(request: HttpRequest, cause: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        response: HttpResponse = JsonResponse({"detail": cause}, status=503)
    else:  # with no request, so that the page asks nothing of the database
        response = HttpResponse(render_to_string("503.html", {"cause": cause}), status=503)
    response["Retry-After"] = "5"
    return response


class Outages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if cause := outage(error):
            logger.warning("%s %s: %s", request.method, request.path, error)
            return unavailable(request, cause)
        return None
