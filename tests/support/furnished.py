"""A project with one of every kind of record, and a way to try a request and take it back."""

import re
from contextlib import contextmanager
from types import SimpleNamespace

from django.contrib.auth.tokens import default_token_generator
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.utils import timezone

from models_app.models import Amendment, Decision, Job, Output, Project, Revaluation, Run, User
from tests.support.market import town

_BOOKKEEPING = re.compile(
    r'"(django_session|models_app_(entry|attempt))"|UPDATE "models_app_token" SET "used"'
)


def upload(text, name="file.csv"):
    return SimpleUploadedFile(name, text.encode())


def layout_fields(page):
    form = page.context["form"]
    fields = [*form, *form.lines.management_form, *(field for line in form.lines for field in line)]
    return {f.html_name: f.value() for f in fields if f.value() not in (None, False)}


def furnish(office):
    it, frame = SimpleNamespace(project=office.project), town(120).drop(columns="true")
    frame.loc[0, "price"] = 100  # for screening to suggest a rule
    it.sales = office.dataset(frame, latitude="lat", longitude="lon")
    it.parcels = office.dataset(frame, "parcels", latitude="lat", longitude="lon")
    it.spare = office.upload(b"pid,pool\n0000001,1\n0000002,0\n", name="pools.csv")
    office.post("data/join/", {"main": it.sales.pk, "other": it.parcels.pk})
    it.joined = office.project.datasets.first()
    office.post("screening/", {"rule": "prices", "shown": "prices", "least": 9, "reason": "Token"})
    it.decision = Decision.objects.latest("id")
    it.run = office.run("living_area", "grade")
    Run.objects.filter(pk=it.run.pk).update(teaching="A first model")
    Job.objects.create(project=office.project, kind="sample", status="done")
    office.post("models/market/", {"action": "best"})
    office.work()
    it.market = Run.objects.latest("id")
    _rolls(office, it)
    it.stopped_run = office.submit("lot")
    office.post(f"jobs/{it.stopped_run.job_id}/cancel/")
    office.post("values/", {"run": it.run.pk, "dataset": it.parcels.pk})
    it.queued_roll = office.project.rolls.latest("id")
    office.post(f"/api/projects/{office.project.pk}/revaluations", {"roll": it.roll.number})
    it.revaluation = Revaluation.objects.latest("id")
    it.newcomer = User.objects.create_user("newcomer")
    it.link = default_token_generator.make_token(it.newcomer)
    it.deleted = Project.objects.create(name="Deleted town", deleted=timezone.now())
    it.builder = office.builder_data("lot")
    it.suggested = [s.screen.describe() for s in office.get("screening/").context["suggestions"]]
    return it


def _rolls(office, it):
    it.signed = office.roll(it.run, it.parcels)
    office.post(f"values/{it.signed.pk}/sign-off/", {"revision": 0, "knowing": "on"})
    it.roll = office.roll(it.run, it.parcels)
    changes = {"file": upload("pid,living_area\n0000005,1234\n"), "reason": "Permits"}
    office.post(f"values/{it.roll.pk}/changes/", changes)
    it.layout_fields = layout_fields(office.get("export/layouts/new/")) | {"action": "save"}
    office.post("export/layouts/new/", it.layout_fields | {"name": "County"})
    it.layout = office.project.layouts.get()
    office.post("export/", {"layout": it.layout.pk})
    office.work()
    it.amendment, it.output = Amendment.objects.latest("id"), Output.objects.latest("id")


@contextmanager
def taken_back():
    """Yields the statements that changed anything but the trail, sessions and counts."""
    writes = []

    def watch(execute, sql, *rest):
        result = execute(sql, *rest)
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and not _BOOKKEEPING.search(sql):
            writes.append(sql)
        return result

    with transaction.atomic(), connection.execute_wrapper(watch):
        yield writes
        transaction.set_rollback(True)
