"""Sharing subtasks. Here a second worker arrives at once, and so takes every one of them."""

from types import SimpleNamespace

import numpy as np
import pytest
from django.conf import settings

from appraisal.roll import valuation
from appraisal.tables import storage
from models_app.jobs import fan_out
from models_app.jobs.services import cancel_job, claim_job, submit_job
from models_app.jobs.subtasks import delete_stale_subtasks, take_subtask
from models_app.models import Job, Roll, Run, SharedSubtask
from models_app.workers.perform import perform_job
from models_app.workers.subtasks import find_pending_workload, perform_subtasks
from tests.support.tables import houses, make_specification


@pytest.fixture(autouse=True)
def _publish_at_once(monkeypatch):
    """Run the timer's action on the test's own thread, and keep that thread's connection open."""

    def timer(_, action):
        return SimpleNamespace(start=action, cancel=lambda: None, join=lambda: None)

    monkeypatch.setattr(fan_out, "Timer", timer)
    monkeypatch.setattr(fan_out, "connection", SimpleNamespace(close=lambda: None))


def scratch_files():
    return list(settings.MEDIA_ROOT.glob("scratch/*"))


def perform_with_second_worker(job, second_worker=perform_subtasks):
    """Perform a job, and return how many subtasks the second worker finished."""
    finished = []

    def request_workers(_):
        if workload := find_pending_workload(job.pk):
            second_worker(workload)
            finished.extend(SharedSubtask.objects.filter(group_id=workload.group_id, state="done"))

    perform_job(claim_job(job.pk), request_workers=request_workers)
    assert not SharedSubtask.objects.exists()
    assert not scratch_files()
    return len(finished)


def fit_alone_and_queue_again(office, *terms, **options):
    """Fit a model on one worker, and return a queued job for the same model."""
    dataset = office.add_dataset(houses(300).assign(x=np.arange(300) * 37 % 101, y=np.arange(300)))
    data = make_specification(*terms, id=("pid",), date="sold", **options).as_dict()

    def submit():
        job = submit_job(office.project, Job.Kind.CALIBRATE)
        Run.objects.create(
            project=office.project, dataset=dataset, job=job, specification_data=data
        )
        return job

    submit()
    office.run_jobs()
    return submit()


def assert_both_runs_are_identical():
    alone, shared = Run.objects.filter(number__isnull=False)
    assert alone.results_data == shared.results_data
    assert alone.model_file.read() == shared.model_file.read()
    assert alone.sales_file.read() == shared.sales_file.read()


@pytest.mark.parametrize(
    ("options", "subtask_count"),
    [
        ({}, 5),
        ({"group_by": "nbhd"}, 5 + 3),
        ({"group_by": "nbhd", "form": "hybrid", "robust": True}, 5 + 3),
        ({"form": "market", "x": "x", "y": "y", "location": "areas"}, 10),
    ],
)
def test_a_model_is_the_same_to_the_byte_whoever_runs_its_subtasks(office, options, subtask_count):
    job = fit_alone_and_queue_again(office, "area", "lot", **options)
    assert perform_with_second_worker(job) == subtask_count
    assert_both_runs_are_identical()


def test_a_roll_is_the_same_to_the_byte_whoever_runs_its_subtasks(office, monkeypatch):
    for module in (storage, valuation):
        monkeypatch.setattr(module, "ROW_GROUP_SIZE", 32)
    run = office.make_run("area", "lot")
    parcels = office.add_dataset(houses(100, 1), "parcels", price="")
    first = office.make_roll(run, parcels)
    cells = {"was area": int(houses(100, 1).area[68]), "cell area": 1234}
    office.post(
        f"values/{first.pk}/rows/70/", {"action": "edit", "edit-reason": "Measured", **cells}
    )
    alone = office.make_roll(run, parcels, carry="on")

    office.post("values/", {"run": run.pk, "dataset": parcels.pk, "carry": "on"})
    assert perform_with_second_worker(Roll.objects.latest("id").job) == 4

    shared = Roll.objects.latest("id")
    assert alone.ledger.read() == shared.ledger.read()
    assert shared.final_values("edited")["edited"].to_pylist().count(True) == 1


def test_the_owner_runs_a_subtask_that_another_worker_took_and_never_finished(office):
    job = fit_alone_and_queue_again(office, "area")
    assert perform_with_second_worker(job, lambda workload: take_subtask(workload.group_id)) == 0
    assert_both_runs_are_identical()


def test_the_owner_runs_a_subtask_whose_result_could_not_be_stored(office, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("models_app.workers.subtasks.save_result", disk_full)
    assert perform_with_second_worker(fit_alone_and_queue_again(office, "area")) == 0
    assert_both_runs_are_identical()


def test_a_worker_with_other_package_versions_takes_no_subtask(office, monkeypatch):
    monkeypatch.setattr("models_app.workers.subtasks.PACKAGE_VERSIONS", "another")
    assert perform_with_second_worker(fit_alone_and_queue_again(office, "area")) == 0
    assert_both_runs_are_identical()


def test_subtasks_and_their_results_are_cleaned_up_only_once_their_job_has_ended(office):
    job = fit_alone_and_queue_again(office, "area")
    counts = []

    def clean_up_and_count():
        delete_stale_subtasks()
        counts.append((SharedSubtask.objects.count(), len(scratch_files())))

    def second_worker(workload):
        perform_subtasks(workload)
        clean_up_and_count()
        cancel_job(job)
        clean_up_and_count()

    perform_with_second_worker(job, second_worker)
    assert counts == [(5, 5), (0, 0)]
