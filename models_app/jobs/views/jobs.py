"""Watching, cancelling and retrying jobs."""

from django.core.paginator import Paginator
from django.db.models import F
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from models_app.core.downloads import csv_of_rows
from models_app.core.models.membership import visible_projects
from models_app.core.pages import author
from models_app.core.pagination import ordered, sort_asked, wanted_whole
from models_app.jobs import queue
from models_app.jobs.health import condition
from models_app.jobs.models.job import SUBJECTS, Job

_LONG_WAIT_SECONDS = 3
_PAGE_SIZE = 50
_SHOWN: dict[str, list[str]] = {
    "all": Job.Status.values,
    "unfinished": list(Job.ACTIVE),
    "failed": [Job.Status.FAILED],
}
_SORTS = {
    "job": "id",
    "work": "kind",
    "project": "project__name",
    "by": "asked_by",
    "at": "created",
    "state": "status",
    "seconds": "took",
    "machine": "machine",
}
_HEADINGS = (
    "job",
    "work",
    "project",
    "asked by",
    "asked at",
    "state",
    "seconds",
    "machine",
    "error",
)


def listing(request: HttpRequest) -> HttpResponseBase:
    shown = wanted if (wanted := request.GET.get("show", "")) in _SHOWN else "all"
    jobs = (
        Job.objects.filter(project__in=visible_projects(author(request)), status__in=_SHOWN[shown])
        .select_related("project")
        .defer("notice")
        .annotate(asked_by=Coalesce(*(f"{name}__author__username" for name in SUBJECTS)))
        .alias(took=F("heartbeat") - F("started"))
    )
    jobs = ordered(jobs, _SORTS, sort := sort_asked(request, _SORTS, "-job"))
    if wanted_whole(request, "jobs"):
        return csv_of_rows(
            _HEADINGS, (_row(job, job.asked_by) for job in jobs.iterator()), "jobs.csv"
        )
    context = {
        "sort": sort,
        "jobs": Paginator(jobs, _PAGE_SIZE).get_page(request.GET.get("page")),
        "choices": list(_SHOWN),
        "shown": shown,
        "condition": condition(),
    }
    return render(request, "jobs/listing.html", context)


def _row(job: Job, asked_by: str | None) -> tuple[object, ...]:
    at = timezone.localtime(job.created).isoformat(" ", "seconds")
    what = job.pk, job.get_kind_display(), job.project.name
    return *what, asked_by, at, job.get_status_display(), job.seconds, job.machine, job.error


def progress(request: HttpRequest, project_id: int, job_id: int) -> HttpResponse:
    if "open" in request.GET:
        return redirect(get_object_or_404(Job, project=project_id, pk=job_id))
    job = Job.objects.filter(project=project_id, pk=job_id).defer("notice").first()
    if job is None or not job.active:
        return HttpResponseClientRefresh()
    # Most jobs take under a second, so ask often at first.
    slow = (timezone.now() - job.created).total_seconds() > _LONG_WAIT_SECONDS
    return render(request, "jobs/_progress.html", {"job": job, "slow": slow})


@require_POST
def cancel(request: HttpRequest, project_id: int, job_id: int) -> HttpResponse:
    queue.cancel(job := get_object_or_404(Job, project=project_id, pk=job_id))
    return redirect(job)


@require_POST
def retry(request: HttpRequest, project_id: int, job_id: int) -> HttpResponse:
    queue.retry(job := get_object_or_404(Job, project=project_id, pk=job_id))
    return redirect(job)
