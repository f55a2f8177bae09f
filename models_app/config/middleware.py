"""Middleware for security headers, outages, downloads and input limits."""

import re
import secrets
import sys
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, QueryDict
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from models_app.access.responses import error_response, is_api_request
from models_app.outages import classify_outage

# Plotly styles its charts inline, and saves them as images through data: and blob: URLs.
_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # NUL and lone surrogates


class SecurityHeadersMiddleware(MiddlewareMixin):
    """Sets the content security policy, and keeps responses out of shared caches."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY
        # With no-store, going back to a page would lose what was typed there.
        directive = "no-store" if "Content-Disposition" in response else "no-cache"
        response.setdefault("Cache-Control", f"private, {directive}")
        return response


@receiver(got_request_exception)
def _note_outage(request: HttpRequest | None = None, **_: object) -> None:
    # Unlike process_exception, the signal covers errors in middleware, as in reading a session.
    if request:
        request.META["outage"] = classify_outage(sys.exception())


class OutageMiddleware(MiddlewareMixin):
    """Replaces a 500 with a 503 that names the cause, if that was an outage."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if outage := request.META.get("outage"):
            if is_api_request(request):
                response = error_response(request, 503, outage)
            else:  # rendered without the request, so that the page needs no database
                response = HttpResponse(render_to_string("503.html", {"cause": outage}), status=503)
            response["Retry-After"] = "5"
        return response


class DownloadCookieMiddleware(MiddlewareMixin):
    """Changes a cookie with each download, which is how static/waiting.js learns of it."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if "Content-Disposition" in response and settings.SESSION_COOKIE_NAME in request.COOKIES:
            secure = settings.SESSION_COOKIE_SECURE
            value = secrets.token_hex(4)
            response.set_cookie("appraisal_download", value, secure=secure, samesite="Strict")
        return response


class CleanInputMiddleware(MiddlewareMixin):
    """Refuses oversized requests, and strips the characters that a database cannot store."""

    def process_request(self, request: Any) -> HttpResponse | None:
        if _UNSTORABLE.search(request.path):
            return error_response(request, 400, "The address has an invalid character.")
        try:
            if request.content_type != "multipart/form-data":
                len(request.body)  # raises if it is over the limit
            request.GET = _strip_unstorable(request.GET)
            request.POST = _strip_unstorable(request.POST)
        except (RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent):
            message = (
                f"A request may have {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files, plus "
                f"{settings.DATA_UPLOAD_MAX_MEMORY_SIZE / 2**20:g} MB in "
                f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields. Send less at a time."
            )
            return error_response(request, 413, message)
        return None


def _strip_unstorable(data: QueryDict) -> QueryDict:
    clean = QueryDict(mutable=True)
    for name, values in data.lists():
        clean.setlist(_UNSTORABLE.sub("", name), [_UNSTORABLE.sub("", value) for value in values])
    return clean
