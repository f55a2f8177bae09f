"""Saying no, in the form that the asker can show."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from appraisal.errors import AppraisalError
from models_app.core.errors import ConflictError, TooManyError

_TITLES = {
    403: "Your role does not allow that",
    409: "Someone else changed it first",
    413: "That is too large",
    429: "Too many requests",
}


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def refusal(request: HttpRequest, status: int, reason: str) -> HttpResponse:
    if is_api(request):
        return JsonResponse({"detail": reason}, status=status)
    if request.headers.get("HX-Request"):  # page.js shows it, and the page stays as it is
        return HttpResponse(reason, "text/plain; charset=utf-8", status)
    context = {"title": _TITLES.get(status, "That cannot be done"), "reason": reason}
    return render(request, "refused.html", context, status=status)


def refusal_of(request: HttpRequest, error: AppraisalError) -> HttpResponse:
    if isinstance(error, TooManyError):
        response = refusal(request, 429, str(error))
        response["Retry-After"] = str(error.seconds)
        return response
    return refusal(request, 409 if isinstance(error, ConflictError) else 422, str(error))
