"""What holds for every request and every response."""

import re
import secrets
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, QueryDict

from models_app.access.refusal import refusal

View = Callable[[HttpRequest], HttpResponse]

# Plotly styles its charts inline, and saves them as images through data: and blob: addresses.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def protective_headers(get_response: View) -> View:
    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Content-Security-Policy"] = _POLICY
        # With no-store, going back to a page would lose what was typed there.
        kept = "no-store" if "Content-Disposition" in response else "no-cache"
        response.setdefault("Cache-Control", f"private, {kept}")
        return response

    return respond


def marked_downloads(get_response: View) -> View:
    """A page cannot see that its request was answered with a file. static/waiting.js sees this."""

    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if "Content-Disposition" in response and settings.SESSION_COOKIE_NAME in request.COOKIES:
            secure = settings.SESSION_COOKIE_SECURE
            response.set_cookie(
                "appraisal_download", secrets.token_hex(4), secure=secure, samesite="Strict"
            )
        return response

    return respond


def storable_input(get_response: View) -> View:
    """Keeps from the views what is too large, and characters that no database can hold."""

    def respond(request: HttpRequest) -> HttpResponse:
        if _UNSTORABLE.search(request.path):
            return refusal(request, 400, "The address has a character that no address can have.")
        try:
            if request.content_type != "multipart/form-data":
                len(request.body)  # raises if it is over the limit
            request.GET, request.POST = _storable(request.GET), _storable(request.POST)  # type: ignore[assignment]
        except (RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent):
            return refusal(request, 413, _limits())
        return get_response(request)

    return respond


def _storable(given: QueryDict) -> QueryDict:
    clean = QueryDict(mutable=True)
    for name, values in given.lists():
        clean.setlist(_UNSTORABLE.sub("", name), [_UNSTORABLE.sub("", each) for each in values])
    return clean


def _limits() -> str:
    return (
        f"A request may have {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files, and besides them "
        f"{settings.DATA_UPLOAD_MAX_MEMORY_SIZE / 2**20:g} MB in "
        f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields. Send less at a time."
    )
