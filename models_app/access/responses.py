"""Error responses: JSON for the API, plain text for htmx, and otherwise a page."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from appraisal.errors import AppraisalError
from models_app.core.errors import EditConflictError, RateLimitError

_TITLES = {
    403: "Your role does not allow that",
    409: "Someone else changed it first",
    413: "That is too large",
    429: "Too many requests",
}


def is_api_request(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def error_response(request: HttpRequest, status: int, reason: str) -> HttpResponse:
    if is_api_request(request):
        return JsonResponse({"detail": reason}, status=status)
    if request.headers.get("HX-Request"):  # page.js shows the text, and the page stays as it is
        return HttpResponse(reason, "text/plain; charset=utf-8", status)
    context = {"title": _TITLES.get(status, "That cannot be done"), "reason": reason}
    return render(request, "refused.html", context, status=status)


def exception_response(request: HttpRequest, error: AppraisalError) -> HttpResponse:
    """Return a 429 for a rate limit, a 409 for an edit conflict, or else a 422."""
    if isinstance(error, RateLimitError):
        response = error_response(request, 429, str(error))
        response["Retry-After"] = str(error.retry_after)
        return response
    return error_response(request, 409 if isinstance(error, EditConflictError) else 422, str(error))
