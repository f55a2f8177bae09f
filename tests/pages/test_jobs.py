import datetime as dt

import pytest
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import OperationalError
from django.utils import timezone

from models_app.jobs import health, queue, routing
from models_app.modeling import tasks
from models_app.models import Job, Run, User
from models_app.workers import perform
from models_app.workers.celery_tasks import run_job


def stored_files():
    return {path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()}


def fall_silent():
    Job.objects.update(heartbeat=timezone.now() - dt.timedelta(hours=1))
    queue.recover_silent()


def test_progress_shows_until_the_job_ends(office):
    job = office.submit("area").job
    assert "Waiting for a worker" in office.get(f"jobs/{job.pk}/").text
    token = queue.claim(job.pk)
    queue.report(token, progress=0.4, step="Fitting")
    assert 'value="40"' in office.get(f"jobs/{job.pk}/").text
    perform.perform(token)
    assert office.get(f"jobs/{job.pk}/")["HX-Refresh"] == "true"


def test_a_message_that_comes_twice_does_the_work_once(office):
    run = office.run("area")
    run_job(run.job_id)
    assert (Run.objects.get().number, Job.objects.get(pk=run.job_id).attempts) == (1, 1)


def test_a_failed_job_shows_why_takes_no_number_and_can_be_retried(office, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    office.dataset()
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "fill", disk_full)
        failed = office.run("area")
    assert "The disk is full" in office.get(failed.get_absolute_url()).text
    assert office.run("lot").number == 1
    office.post(f"jobs/{failed.job_id}/retry/")
    office.work()
    assert Run.objects.get(pk=failed.pk).number == 2


def test_cancelling_stops_the_work_at_its_next_report(office, monkeypatch):
    run, reached = office.submit("area"), []

    def calibrate(table, spec, progress, share):
        office.post(f"jobs/{run.job_id}/cancel/")
        progress(0, "Fitting")
        reached.append("the end")

    monkeypatch.setattr(tasks, "calibrate", calibrate)
    office.work()
    assert (reached, Job.objects.get(pk=run.job_id).status) == ([], "cancelled")
    office.post(run.get_absolute_url() + "discard/")
    assert not Run.objects.exists()


def test_work_that_finishes_after_its_cancellation_leaves_nothing(office, monkeypatch):
    run, dump = office.submit("area"), tasks.dump_model
    before = stored_files()
    monkeypatch.setattr(tasks, "dump_model", lambda model: queue.cancel(run.job) or dump(model))
    office.work()
    assert (Run.objects.get().number, stored_files()) == (None, before)


def test_a_silent_workers_job_goes_to_another_and_the_first_can_no_longer_finish(office):
    job = office.submit("area").job
    first = queue.claim(job.pk)
    queue.recover_silent()
    assert queue.claim(job.pk) is None
    fall_silent()
    second = queue.claim(job.pk)
    perform.perform(first)
    assert Run.objects.get().number is None
    perform.perform(second)
    assert Run.objects.get().number == 1


def test_a_job_that_keeps_killing_its_worker_ends_as_failed(office):
    run = office.submit("area")
    for _ in range(queue.MAX_ATTEMPTS):
        assert queue.claim(run.job_id)
        fall_silent()
    assert (
        "The job was interrupted 3 times. Its worker on" in office.get(run.get_absolute_url()).text
    )


def test_a_job_that_loses_the_database_is_done_again_by_itself(office, monkeypatch):
    def gone(*_):
        raise OperationalError("server closed the connection unexpectedly")

    run = office.submit("area")
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "fill", gone)
        office.work()
    office.work()
    assert (Run.objects.get().number, Job.objects.get(pk=run.job_id).attempts) == (1, 2)


def test_a_file_that_could_not_be_written_whole_is_not_left(office):
    class Cut(ContentFile):
        def chunks(self):
            yield b"the start"
            raise OSError(28, "No space left on device")

    before = stored_files()
    with pytest.raises(OSError, match="No space"):
        default_storage.save("project-1/cut", Cut(b""))
    assert stored_files() == before


def test_long_work_has_a_lane_of_its_own(office, monkeypatch):
    run = office.run("area")
    roll = office.roll(run, office.dataset(kind="parcels", price=""))
    jobs = [run.dataset.job, run.job, roll.job]
    assert list(map(routing.lane_of, jobs)) == ["quick", "fits", "quick"]
    monkeypatch.setattr(routing, "_MANY_ROWS", 100)
    assert list(map(routing.lane_of, jobs)) == ["quick", "fits", "bulk"]
    run.job.run.specification_data["form"] = "market"
    assert routing.lane_of(run.job) == "bulk"


def test_jobs_past_the_limit_are_refused_and_nothing_is_half_made(office, monkeypatch):
    monkeypatch.setattr(queue, "MOST_IN_A_PROJECT", 1)
    office.submit("area")
    assert "which is the limit" in office.post("models/new/", office.builder_data("lot")).text
    assert (Run.objects.count(), Job.objects.filter(status="queued").count()) == (1, 1)


def test_the_jobs_page_shows_ones_own_projects_jobs_and_leads_to_each(office):
    run = office.run("area")
    Job.objects.filter(pk=run.job_id).update(status="failed", error="<b>Too few</b>")
    page = office.get("/jobs/", show="failed").text
    assert "&lt;b&gt;Too few" in page and "Reading the file" not in page
    assert office.get(f"jobs/{run.job_id}/", open="").url == run.get_absolute_url()
    office.client.force_login(User.objects.create_user("outsider"))
    assert "no jobs yet" in office.get("/jobs/").text


def test_health_tells_a_monitor_what_is_wrong(db, client, monkeypatch):
    assert client.get("/health/").json()["database"] == "ok"
    monkeypatch.setattr(health, "_LEAST_FREE_BYTES", 2**70)
    assert client.get("/health/").json()["status"] == "degraded"
    assert [client.get(f"/health/{query}").status_code for query in ("", "?strict")] == [200, 503]
