"""Authenticate, rate-limit and authorize every request, so that views need no decorators."""

import ipaddress
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.core.cache import cache
from django.db.models import BigIntegerField, OuterRef, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, resolve_url
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from appraisal.errors import AppraisalError
from models_app.access.permissions import Permission, RequestAccess, get_access, job_permission
from models_app.access.responses import error_response, exception_response, is_api_request
from models_app.access.rules import ROUTE_RULES, RouteRule
from models_app.accounts.models import authenticate_token, parse_bearer_secret
from models_app.accounts.throttling import read_device_cookie
from models_app.core.audit_context import AuditContext, get_audit_context, use_audit_context
from models_app.core.errors import RateLimitError
from models_app.core.models.audit_event import AuditKind, edit_events, record_event
from models_app.core.models.membership import restorable_projects, visible_projects
from models_app.core.models.user import User
from models_app.jobs.models.job import Job


@dataclass
class AccessMiddleware:
    """Enforces ROUTE_RULES, and turns an AppraisalError from a view into an error response."""

    get_response: Callable[[HttpRequest], HttpResponse]

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with use_audit_context(AuditContext(ip_address=_client_ip(request))):
            try:
                if request.path != reverse("health"):
                    _check_rate_limit(request, _authenticate(request))
                response = self.get_response(request)
                _audit_response(request, response)
            except RateLimitError as error:
                return exception_response(request, error)
        return response

    def process_view(
        self, request: HttpRequest, _view: Any, _args: Any, view_kwargs: dict[str, Any]
    ) -> HttpResponse | None:
        try:
            return _authorize(request, view_kwargs)
        except Http404:
            if is_api_request(request):
                return error_response(request, 404, "Not Found")
            raise

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return exception_response(request, error) if isinstance(error, AppraisalError) else None


def _client_ip(request: HttpRequest) -> str:
    try:
        return str(ipaddress.ip_address(request.META.get("REMOTE_ADDR", "").partition("%")[0]))
    except ValueError:
        return "unknown"


def _authenticate(request: HttpRequest) -> RequestAccess:
    """Set `request.access`. Only the API accepts a token, and it then ignores the session."""
    access = RequestAccess()
    audit = get_audit_context()
    secret = parse_bearer_secret(request.headers.get("Authorization", ""))
    if is_api_request(request) and secret is not None:
        if token := authenticate_token(secret):
            access = RequestAccess(token.user, token)
            request.user = token.user
            audit.via = f'API token "{token}"'
    elif isinstance(request.user, User):
        access = RequestAccess(request.user)
        audit.via = "API" if is_api_request(request) else ""
    audit.user_id = access.user.pk if access.user else None
    request.access = access  # type: ignore[attr-defined]
    return access


def _check_rate_limit(request: HttpRequest, access: RequestAccess) -> None:
    """Count the request, and raise if its sender is over the limit. Each server counts its own."""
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


def _route_name(request: HttpRequest) -> str:
    return request.resolver_match.view_name if request.resolver_match else ""


def _authorize(request: HttpRequest, view_kwargs: dict[str, Any]) -> HttpResponse | None:
    """Return an error response, or None if the view may run."""
    access = get_access(request)
    rule = ROUTE_RULES.get(_route_name(request), RouteRule(get=None))
    if access.user is None and Permission.PUBLIC not in (rule.get, rule.post):
        return _sign_in_response(request)
    if any(isinstance(pk, int) and pk > BigIntegerField.MAX_BIGINT for pk in view_kwargs.values()):
        raise Http404
    if "project_id" in view_kwargs:
        _load_project(request, access, view_kwargs["project_id"])
    required = rule.required_permission(request.method, request.POST)
    if required is None:
        response = error_response(request, 405, "This address does not take that kind of request.")
        methods = {"GET": rule.get, "HEAD": rule.get, "POST": rule.post}
        response["Allow"] = ", ".join(method for method in methods if methods[method])
        return response
    if rule.job_action:
        job = get_object_or_404(Job, project=access.project, pk=view_kwargs["job_id"])
        required = job_permission(job.kind)
    if required not in access.permissions:
        return error_response(request, 403, access.explain_denial(required))
    # The {% edit_version %} tag writes this field.
    if version := re.fullmatch(r"([0-9]{1,18})-([0-9a-f]{16})", request.POST.get("as_of", "")):
        get_audit_context().last_seen_edit = int(version[1])
        get_audit_context().page_token = version[2]
    return None


def _sign_in_response(request: HttpRequest) -> HttpResponse:
    if is_api_request(request):
        has_token = "Authorization" in request.headers
        message = "The token is not valid." if has_token else "Sign in first, or send a token."
        response = error_response(request, 401, message)
        response["WWW-Authenticate"] = "Bearer"
        return response
    if request.headers.get("HX-Request"):
        return HttpResponseClientRedirect(resolve_url(settings.LOGIN_URL))
    return redirect_to_login(request.get_full_path())


def _load_project(request: HttpRequest, access: RequestAccess, project_id: int) -> None:
    """Put the project and the user's roles on `access`. A project they may not see is a 404."""
    assert access.user
    is_restoring = _route_name(request) == "restore_project"
    projects = restorable_projects(access.user) if is_restoring else visible_projects(access.user)
    if access.token:
        projects = access.token.restrict_projects(projects)
    last_edit = Subquery(edit_events().filter(project=OuterRef("pk")).values("pk")[:1])
    project = projects.filter(pk=project_id).only("name").annotate(last_edit=last_edit).first()
    if project is None:
        raise Http404
    access.project = project
    access.last_edit = project.last_edit or 0
    for membership in project.memberships.filter(user=access.user):
        access.roles |= membership.roles
    if access.user.is_superuser:
        access.roles.add("administrator")


def _audit_response(request: HttpRequest, response: HttpResponse) -> None:
    """Record downloads and actions on jobs here, so that no view can forget to."""
    project = get_access(request).project
    rule = ROUTE_RULES.get(_route_name(request))
    if rule is None or response.status_code >= 400 or request.method == "HEAD":
        return
    if "Content-Disposition" in response:
        headers = Message()
        headers["Content-Disposition"] = response["Content-Disposition"]
        record_event(project, AuditKind.DOWNLOAD, f"Downloaded {headers.get_filename()}")
    elif rule.job_action and project and request.resolver_match:
        for job in project.jobs.filter(pk=request.resolver_match.kwargs["job_id"]):
            description = f"{rule.job_action} job {job.pk}: {job.get_kind_display()}"
            record_event(project, AuditKind.JOBS, description)
