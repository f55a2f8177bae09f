"""Watching, cancelling and retrying a job."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from models_app.jobs import queue
from models_app.models import Job

_LONG_WAIT_SECONDS = 5


def listing(request: HttpRequest) -> HttpResponse:
    return render(request, "jobs/listing.html", {"jobs": Job.objects.order_by("-id")[:100]})


def progress(request: HttpRequest, project_id: int, job_id: int) -> HttpResponse:
    job = Job.objects.filter(project=project_id, pk=job_id).first()
    if job is None or not job.active:
        return HttpResponseClientRefresh()
    # Most jobs take under a second, so ask often at first.
    slow = (timezone.now() - job.created).total_seconds() > _LONG_WAIT_SECONDS
    return render(request, "jobs/_progress.html", {"job": job, "slow": slow})


@require_POST
def cancel(request: HttpRequest, project_id: int, job_id: int) -> HttpResponse:
    queue.cancel(job := get_object_or_404(Job, project=project_id, pk=job_id))
    return _back_to(job)


@require_POST
def retry(request: HttpRequest, project_id: int, job_id: int) -> HttpResponse:
    queue.retry(job := get_object_or_404(Job, project=project_id, pk=job_id))
    return _back_to(job)


def _back_to(job: Job) -> HttpResponse:
    for name in ("dataset", "run", "roll", "amendment", "output", "revaluation"):
        if subject := getattr(job, name, None):
            return redirect(subject)
    return redirect("lesson", job.project_id)
