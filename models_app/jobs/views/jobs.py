"""List, watch, cancel and retry jobs, and report the system's health."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import F
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRefresh

from models_app.core.downloads import rows_csv_download
from models_app.core.models.membership import visible_projects
from models_app.core.pages import current_user
from models_app.core.pagination import requested_sort, sort_queryset, wants_full_table
from models_app.jobs.health import HEALTH_COMPONENTS, check_health
from models_app.jobs.models.job import RESULT_RELATIONS, Job
from models_app.jobs.services import cancel_job, retry_job

_FAST_POLLING_SECONDS = 3  # most jobs take under a second, so the page polls often at first
_PAGE_SIZE = 50
_TAB_STATUSES = {"all": Job.Status.values, "unfinished": Job.ACTIVE, "failed": [Job.Status.FAILED]}
_SORT_FIELDS = {
    "job": "id",
    "work": "kind",
    "project": "project__name",
    "by": "author_name",
    "at": "created",
    "state": "status",
    "seconds": "duration",
    "machine": "machine",
}
_CSV_HEADER = "job,work,project,asked by,asked at,state,seconds,machine,error"


def job_list(request: HttpRequest) -> HttpResponseBase:
    """List the jobs of the user's projects, as a page or as CSV."""
    tab = request.GET.get("show", "")
    if tab not in _TAB_STATUSES:
        tab = "all"
    projects = visible_projects(current_user(request))
    jobs = (
        Job.objects.filter(project__in=projects, status__in=_TAB_STATUSES[tab])
        .select_related("project")
        .defer("workload")
        .annotate(author_name=Coalesce(*(f"{name}__author__username" for name in RESULT_RELATIONS)))
        .alias(duration=F("heartbeat") - F("started"))
    )
    sort = requested_sort(request, _SORT_FIELDS, "-job")
    jobs = sort_queryset(jobs, _SORT_FIELDS, sort)
    if wants_full_table(request, "jobs"):
        return rows_csv_download(_CSV_HEADER.split(","), map(_csv_row, jobs.iterator()), "jobs.csv")
    page = Paginator(jobs, _PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"jobs": page, "sort": sort, "tab": tab, "tabs": list(_TAB_STATUSES)}
    return render(request, "jobs/listing.html", context | {"health": check_health()})


def _csv_row(job: Any) -> tuple[object, ...]:
    created = timezone.localtime(job.created).isoformat(" ", "seconds")
    request_cells = (job.pk, job.get_kind_display(), job.project.name, job.author_name, created)
    return *request_cells, job.get_status_display(), job.seconds, job.machine, job.error


def job_progress(request: HttpRequest, project_id: int, job_id: int) -> HttpResponse:
    """Answer htmx's poll with the progress bar, or reload the page once the job has ended."""
    if "open" in request.GET:  # a link from the list of jobs
        return redirect(get_object_or_404(Job, project=project_id, pk=job_id))
    job = Job.objects.filter(project=project_id, pk=job_id).defer("workload").first()
    if job is None or not job.active:
        return HttpResponseClientRefresh()
    slow = (timezone.now() - job.created).total_seconds() > _FAST_POLLING_SECONDS
    return render(request, "jobs/_progress.html", {"job": job, "slow": slow})


def cancel(request: HttpRequest, project_id: int, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, project=project_id, pk=job_id)
    cancel_job(job)
    return redirect(job)


def retry(request: HttpRequest, project_id: int, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, project=project_id, pk=job_id)
    retry_job(job)
    return redirect(job)


@never_cache
def health_check(request: HttpRequest) -> HttpResponse:
    """Answer a monitor or a load balancer. This reveals nothing of the office's work."""
    health = check_health()
    is_failing = health.status != "ok" if "strict" in request.GET else health.status == "down"
    body = {"status": health.status} | dict.fromkeys(HEALTH_COMPONENTS, "ok") | health.problems
    return JsonResponse(body, status=503 if is_failing else 200)
