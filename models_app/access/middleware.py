"""Every request passes here: who makes it, whether they may, and what goes on the trail."""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.db.models import OuterRef, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from appraisal.errors import AppraisalError
from models_app.access.rate_limits import count_request
from models_app.access.refusal import is_api, refusal, refusal_of
from models_app.access.rights import WHO_MAY, Right, Visit, right_to_start, visit_of
from models_app.access.rules import REACHES_DELETED_PROJECTS, RULES, Rule
from models_app.accounts.models.token import bearer_secret, token_for
from models_app.core.errors import TooManyError
from models_app.core.models.audit_event import Kind, Origin, coming_from, edits, origin, record
from models_app.core.models.membership import restorable_projects, visible_projects
from models_app.core.models.user import User
from models_app.jobs.models.job import Job

_LARGEST_ID = 2**63 - 1


@dataclass
class Gate:
    get_response: Callable[[HttpRequest], HttpResponse]

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with coming_from(Origin(address=_address(request))):
            try:
                if request.path != reverse("health"):
                    count_request(request, _identify(request))
                response = self.get_response(request)
                _record_for_the_view(request, response)
            except TooManyError as error:
                return refusal_of(request, error)
        return response

    def process_view(
        self, request: HttpRequest, _view: Any, _args: Any, named: dict[str, Any]
    ) -> HttpResponse | None:
        try:
            return _admit(request, named)
        except Http404:
            if is_api(request):
                return refusal(request, 404, "Not Found")
            raise

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return refusal_of(request, error) if isinstance(error, AppraisalError) else None


def _address(request: HttpRequest) -> str:
    try:
        return str(ipaddress.ip_address(request.META.get("REMOTE_ADDR", "").partition("%")[0]))
    except ValueError:
        return "unknown"


def _identify(request: HttpRequest) -> Visit:
    """The API also takes a token, which then counts alone. Pages do not."""
    visit, source = Visit(), origin()
    secret = bearer_secret(request.headers.get("Authorization", ""))
    if is_api(request) and secret is not None:
        if token := token_for(secret):
            visit = Visit(token.user, token)
            request.user, source.via = token.user, f'API token "{token}"'
    elif isinstance(request.user, User):
        visit, source.via = Visit(request.user), "API" if is_api(request) else ""
    source.user_id = visit.user.pk if visit.user else None
    request.visit = visit  # type: ignore[attr-defined]
    return visit


def _route(request: HttpRequest) -> str:
    return request.resolver_match.view_name if request.resolver_match else ""


def _admit(request: HttpRequest, named: dict[str, Any]) -> HttpResponse | None:
    visit, rule = visit_of(request), RULES.get(_route(request), Rule(None))
    if visit.user is None and Right.PUBLIC not in (rule.get, rule.post):
        return _ask_to_sign_in(request)
    if any(isinstance(each, int) and each > _LARGEST_ID for each in named.values()):
        raise Http404
    if "project_id" in named:
        _enter_project(request, visit, named["project_id"])
    if (needed := rule.needs(request.method, request.POST)) is None:
        response = refusal(request, 405, "This address does not take that kind of request.")
        allowed = ["GET", "HEAD"] * bool(rule.get) + ["POST"] * bool(rule.post)
        response["Allow"] = ", ".join(allowed)
        return response
    if rule.on_job:
        needed = right_to_start(_job(named).kind)
    if needed not in visit.rights:
        return refusal(request, 403, _why_not(visit, needed))
    if sent := re.fullmatch(r"([0-9]{1,18})-([0-9a-f]{16})", request.POST.get("as_of", "")):
        origin().seen, origin().page = int(sent[1]), sent[2]
    return None


def _ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    if is_api(request):
        sent = "Authorization" in request.headers
        said = "The token is not valid." if sent else "Sign in first, or send a token."
        response = refusal(request, 401, said)
        response["WWW-Authenticate"] = "Bearer"
        return response
    if request.headers.get("HX-Request"):
        return HttpResponseClientRedirect(resolve_url(settings.LOGIN_URL))
    return redirect_to_login(request.get_full_path())


def _enter_project(request: HttpRequest, visit: Visit, project_id: int) -> None:
    """A project that is out of reach looks like one that does not exist."""
    assert visit.user
    restoring = _route(request) == REACHES_DELETED_PROJECTS
    projects = (restorable_projects if restoring else visible_projects)(visit.user)
    if visit.token:
        projects = visit.token.within(projects)
    last_edit = Subquery(edits().filter(project=OuterRef("pk")).values("pk")[:1])
    project = projects.filter(pk=project_id).only("name").annotate(last_edit=last_edit).first()
    if project is None:
        raise Http404
    held = [member.roles for member in project.memberships.filter(user=visit.user)]
    visit.project, visit.last_edit = project, project.last_edit or 0
    visit.roles = frozenset(["administrator"] * visit.user.is_superuser).union(*held)


def _job(named: dict[str, Any]) -> Job:
    if job := Job.objects.filter(project=named["project_id"], pk=named["job_id"]).first():
        return job
    raise Http404


def _why_not(visit: Visit, needed: Right) -> str:
    if visit.token and visit.token.read_only:
        return "This token is read-only."
    if visit.project is None:
        return WHO_MAY[needed]
    return f"{WHO_MAY[needed]} Your role: {visit.standing}. Its administrators are under Members."


def _record_for_the_view(request: HttpRequest, response: HttpResponse) -> None:
    """Downloads, which no view can then forget, and requests about jobs."""
    visit, rule = visit_of(request), RULES.get(_route(request))
    if rule is None or response.status_code >= 400 or request.method == "HEAD":
        return
    if "Content-Disposition" in response:
        (header := Message())["Content-Disposition"] = response["Content-Disposition"]
        record(visit.project, Kind.DOWNLOAD, f"Downloaded {header.get_filename()}")
    elif rule.on_job and visit.project and request.resolver_match:
        for job in visit.project.jobs.filter(pk=request.resolver_match.kwargs["job_id"]):
            record(
                visit.project, Kind.JOBS, f"{rule.on_job} job {job.pk}: {job.get_kind_display()}"
            )
