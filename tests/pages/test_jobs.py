import datetime as dt

from django.conf import settings
from django.utils import timezone

from models_app.jobs import modelling, perform, queue
from models_app.jobs.worker import run_job
from models_app.models import Job, Run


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
        patch.setattr(modelling, "fill", disk_full)
        failed = office.run("area")
    assert "No space left on device" in office.get(failed.get_absolute_url()).text
    assert office.run("lot").number == 1
    office.post(f"jobs/{failed.job_id}/retry/")
    office.work()
    assert Run.objects.get(pk=failed.pk).number == 2


def test_cancelling_stops_the_work_at_its_next_report(office, monkeypatch):
    run, reached = office.submit("area"), []

    def calibrate(table, spec, progress):
        office.post(f"jobs/{run.job_id}/cancel/")
        progress(0, "Fitting")
        reached.append("the end")

    monkeypatch.setattr(modelling, "calibrate", calibrate)
    office.work()
    assert (reached, Job.objects.get(pk=run.job_id).status) == ([], "cancelled")
    office.post(run.get_absolute_url() + "discard/")
    assert not Run.objects.exists()


def test_work_that_finishes_after_its_cancellation_leaves_nothing(office, monkeypatch):
    run, dump = office.submit("area"), modelling.dump_model
    before = stored_files()
    monkeypatch.setattr(modelling, "dump_model", lambda model: queue.cancel(run.job) or dump(model))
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
    assert "The worker stopped 3 times" in office.get(run.get_absolute_url()).text
