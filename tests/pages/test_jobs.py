"""A job's progress, failure, cancellation and recovery, and the pages that show them."""

import datetime as dt

import pytest
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import OperationalError
from django.utils import timezone

from models_app.jobs import health, routing, services
from models_app.jobs.routing import choose_queue
from models_app.jobs.services import cancel_job, claim_job, recover_stale_jobs, update_claimed_job
from models_app.models import Job, Run, User
from models_app.outages import Outage
from models_app.workers import perform
from models_app.workers.celery_tasks import run_job
from models_app.workers.perform import perform_job
from models_app.workers.registry import dispatch_job


def stored_files():
    return {path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()}


def miss_heartbeats():
    Job.objects.update(heartbeat=timezone.now() - dt.timedelta(hours=1))
    recover_stale_jobs()


def run_jobs_while_storage_raises(office, error):
    def save(*_, **__):
        raise error

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(default_storage, "save", save)
        office.run_jobs()


def test_progress_shows_until_the_job_ends(office):
    job = office.submit_run("area").job
    url = f"jobs/{job.pk}/"
    assert office.get(url).context["job"].status == "queued"
    claim = claim_job(job.pk)
    update_claimed_job(claim, progress=0.4, step="Fitting")
    assert 'value="40"' in office.get(url).text
    perform_job(claim)
    assert office.get(url)["HX-Refresh"] == "true"


def test_a_message_that_comes_twice_does_the_work_once(office):
    run = office.make_run("area")
    run_job(run.job_id)
    assert Run.objects.get().number == 1
    assert Job.objects.get(pk=run.job_id).attempts == 1


def test_a_failed_job_shows_its_cause(office):
    run = office.submit_run("area")
    run_jobs_while_storage_raises(office, OSError(28, "No space left on device"))
    assert Job.objects.get(pk=run.job_id).status == "failed"
    assert Outage.DISK_FULL in office.get(run.get_absolute_url()).text


def test_a_failed_run_takes_no_number_until_it_is_retried(office):
    failed = office.submit_run("area")
    run_jobs_while_storage_raises(office, OSError(28, "No space left on device"))
    assert office.make_run("lot").number == 1
    office.post(f"jobs/{failed.job_id}/retry/")
    office.run_jobs()
    assert Run.objects.get(pk=failed.pk).number == 2


def test_canceling_stops_the_work_at_its_next_progress_report(office, monkeypatch):
    run = office.submit_run("area")
    steps = []

    def dispatch_job(job, progress, fan_out):
        office.post(f"jobs/{job.pk}/cancel/")
        steps.append("canceled")
        progress(0, "Fitting")
        steps.append("continued")

    monkeypatch.setattr(perform, "dispatch_job", dispatch_job)
    office.run_jobs()
    assert steps == ["canceled"]
    assert Job.objects.get(pk=run.job_id).status == Job.Status.CANCELLED


def test_a_canceled_run_can_be_discarded(office):
    run = office.submit_run("area")
    cancel_job(run.job)
    office.post(run.get_absolute_url() + "discard/")
    assert not Run.objects.exists()


def test_work_that_finishes_after_its_cancellation_leaves_nothing(office, monkeypatch):
    office.submit_run("area")
    before = stored_files()

    def finish_then_cancel(job, *arguments):
        records = dispatch_job(job, *arguments)
        assert stored_files() > before
        cancel_job(job)
        return records

    monkeypatch.setattr(perform, "dispatch_job", finish_then_cancel)
    office.run_jobs()
    assert Run.objects.get().job.status == Job.Status.CANCELLED
    assert Run.objects.get().number is None
    assert stored_files() == before


def test_a_job_with_a_recent_heartbeat_keeps_its_worker(office):
    job = office.submit_run("area").job
    claim_job(job.pk)
    recover_stale_jobs()
    assert claim_job(job.pk) is None


def test_a_stale_job_goes_to_another_worker_and_the_first_can_no_longer_finish_it(office):
    job = office.submit_run("area").job
    first_claim = claim_job(job.pk)
    miss_heartbeats()
    second_claim = claim_job(job.pk)
    perform_job(first_claim)
    assert Run.objects.get().number is None
    perform_job(second_claim)
    assert Run.objects.get().number == 1


def test_a_job_that_keeps_killing_its_worker_fails_and_names_the_machine(office):
    job = office.submit_run("area").job
    for _ in range(services.MAX_ATTEMPTS):
        assert claim_job(job.pk)
        miss_heartbeats()
    job.refresh_from_db()
    assert job.status == "failed"
    assert job.machine in job.error


def test_a_job_that_loses_the_database_is_queued_again(office):
    run = office.submit_run("area")
    run_jobs_while_storage_raises(office, OperationalError("server closed the connection"))
    office.run_jobs()
    assert Run.objects.get().number == 1
    assert Job.objects.get(pk=run.job_id).attempts == 2


def test_a_partly_written_file_is_removed():
    class InterruptedFile(ContentFile):
        def chunks(self):
            yield b"the start"
            raise OSError(28, "No space left on device")

    before = stored_files()
    with pytest.raises(OSError, match="No space"):
        default_storage.save("project-1/cut", InterruptedFile(b""))
    assert stored_files() == before


def test_long_work_goes_to_the_bulk_queue(office, monkeypatch):
    run = office.make_run("area")
    roll = office.make_roll(run, office.add_dataset(kind="parcels", price=""))
    jobs = [run.dataset.job, run.job, roll.job]
    assert list(map(choose_queue, jobs)) == ["quick", "fits", "quick"]
    monkeypatch.setattr(routing, "_MAX_QUICK_ROWS", 100)
    assert list(map(choose_queue, jobs)) == ["quick", "fits", "bulk"]
    run.job.run.specification_data["form"] = "market"
    assert choose_queue(run.job) == "bulk"


def test_a_job_over_the_limit_is_refused_and_leaves_nothing(office, monkeypatch):
    monkeypatch.setattr(services, "_MAX_ACTIVE_PER_PROJECT", 1)
    office.submit_run("area")
    response = office.post("models/new/", office.builder_data("lot"))
    assert (response.status_code, response["Retry-After"]) == (429, "60")
    assert Run.objects.count() == Job.objects.filter(status="queued").count() == 1


def test_the_failed_tab_lists_only_failed_jobs_and_escapes_their_errors(office):
    run = office.submit_run("area")
    Job.objects.filter(pk=run.job_id).update(status="failed", error="<b>Too few</b>")
    page = office.get("/jobs/", show="failed")
    assert list(page.context["jobs"]) == [run.job]
    assert "&lt;b&gt;Too few" in page.text


def test_a_listed_job_links_to_its_result(office):
    run = office.submit_run("area")
    assert office.get(f"jobs/{run.job_id}/", open="").url == run.get_absolute_url()


def test_the_list_leaves_out_other_users_jobs(office):
    office.add_dataset()
    office.client.force_login(User.objects.create_user("outsider"))
    assert list(office.get("/jobs/").context["jobs"]) == []


def test_the_health_check_names_each_component(db, client):
    assert client.get("/health/").json()["database"] == "ok"


def test_low_disk_space_fails_only_the_strict_health_check(db, client, monkeypatch):
    monkeypatch.setattr(health, "_MIN_FREE_BYTES", 2**70)
    response = client.get("/health/")
    assert (response.status_code, response.json()["status"]) == (200, "degraded")
    assert client.get("/health/?strict").status_code == 503
