"""Help comes at once and takes every piece, so the holder's result is all of others' making."""

from types import SimpleNamespace

import numpy as np
import pytest
from django.conf import settings

from appraisal.roll import valuation as valuing
from appraisal.tables import storage
from models_app.jobs import fan_out, queue, subtasks
from models_app.models import Job, Piece, Roll, Run
from models_app.workers import subtasks as helping
from models_app.workers.perform import perform
from tests.support.tables import houses, specified


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    def timer(_, action):
        return SimpleNamespace(start=action, cancel=lambda: None, join=lambda: None)

    monkeypatch.setattr(fan_out, "Timer", timer)


def work(job, helper=helping.help_with):
    """Returns how many pieces were handed in."""
    handed_in = []

    def invite(_):
        if notice := helping.wanted(job.pk):
            helper(notice)
            handed_in.extend(Piece.objects.filter(offer=notice.offer, state="done"))

    perform(queue.claim(job.pk), invite=invite)
    assert not Piece.objects.exists() and not list(settings.MEDIA_ROOT.glob("scratch/*"))
    return len(handed_in)


def twin_runs(office, *terms, **more):
    """The first is done alone, and the second waits."""
    dataset = office.dataset(houses(300).assign(x=np.arange(300) * 37 % 101, y=np.arange(300)))
    spec = specified(*terms, id=("pid",), date="sold", **more).as_dict()

    def submit():
        job = queue.submit(office.project, Job.Kind.CALIBRATE)
        own = {"project": office.project, "dataset": dataset, "job": job}
        return Run.objects.create(specification_data=spec, **own)

    submit()
    office.work()
    return submit().job


def assert_the_runs_are_alike():
    alone, shared = (
        (run.results_data, run.model_file.read(), run.sales_file.read())
        for run in Run.objects.filter(number__isnull=False)
    )
    assert alone == shared


@pytest.mark.parametrize(
    ("more", "count"),
    [
        ({}, 5),
        ({"group_by": "nbhd"}, 5 + 3),
        ({"group_by": "nbhd", "form": "hybrid", "robust": True}, 5 + 3),
        ({"form": "market", "x": "x", "y": "y", "location": "areas"}, 10),
    ],
)
def test_a_model_is_the_same_to_the_byte_whoever_does_its_pieces(office, more, count):
    assert work(twin_runs(office, "area", "lot", **more)) == count
    assert_the_runs_are_alike()


def test_a_roll_is_the_same_to_the_byte_whoever_does_its_pieces(office, monkeypatch):
    for module in (storage, valuing):
        monkeypatch.setattr(module, "ROW_GROUP", 32)
    run, parcels = office.run("area", "lot"), office.dataset(houses(100, 1), "parcels", price="")
    first = office.roll(run, parcels)
    cells = {"was area": int(houses(100, 1).area[68]), "cell area": 1234}
    edit = {"action": "edit", "edit-reason": "Measured again", **cells}
    office.post(f"values/{first.pk}/rows/70/", edit)
    for shared in (False, True):
        office.post("values/", {"run": run.pk, "dataset": parcels.pk, "carry": "on"})
        assert work(Roll.objects.latest("id").job) == 4 if shared else not office.work()
    _, alone, shared = Roll.objects.all()
    assert alone.ledger.read() == shared.ledger.read()
    assert shared.final_values("edited")["edited"].to_pylist().count(True) == 1


def test_the_holder_does_a_piece_that_a_helper_took_and_never_gave_back(office):
    assert not work(twin_runs(office, "area"), lambda notice: subtasks.take(notice.offer))
    assert_the_runs_are_alike()


def test_the_holder_does_a_piece_that_a_helper_could_not_store(office, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(subtasks, "hand_in", disk_full)
    assert not work(twin_runs(office, "area"))
    assert_the_runs_are_alike()


def test_a_worker_on_another_release_does_not_help(office, monkeypatch):
    monkeypatch.setattr(helping, "RELEASES", "another")
    assert not work(twin_runs(office, "area"))
    assert_the_runs_are_alike()


def test_what_a_dead_holder_left_is_tidied_and_a_live_ones_is_not(office):
    job = twin_runs(office, "area")

    def helper(notice):
        helping.help_with(notice)
        subtasks.tidy()
        assert len(list(settings.MEDIA_ROOT.glob("scratch/*"))) == Piece.objects.count() == 5
        queue.cancel(job)
        subtasks.tidy()
        left.append((Piece.objects.count(), list(settings.MEDIA_ROOT.glob("scratch/*"))))

    left = []
    work(job, helper)
    assert left == [(0, [])]
