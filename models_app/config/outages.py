"""What a person sees while the database, the store or the disk is out of order."""

import sys
from collections.abc import Callable

from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from models_app.access.refusal import is_api
from models_app.outages import outage


@receiver(got_request_exception)
def _note_cause(request: HttpRequest | None = None, **_: object) -> None:
    """Unlike process_exception, this hears of faults in middleware, as in reading a session."""
    if request:
        request.META["outage"] = outage(sys.exception())


def _unavailable(request: HttpRequest, cause: str) -> HttpResponse:
    if is_api(request):
        response: HttpResponse = JsonResponse({"detail": cause}, status=503)
    else:  # with no request, so that the page asks nothing of the database
        response = HttpResponse(render_to_string("503.html", {"cause": cause}), status=503)
    response["Retry-After"] = "5"
    return response


class Outages:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self._get_response(request)
        return _unavailable(request, cause) if (cause := request.META.get("outage")) else response
