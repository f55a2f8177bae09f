"""A project with one of every kind of record, and a way to try a request and roll it back."""

import re
from contextlib import contextmanager
from types import SimpleNamespace

from django.contrib.auth.tokens import default_token_generator
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.utils import timezone

from models_app.models import Amendment, Decision, Job, Output, Project, Revaluation, Run, User
from tests.support.market import town

_IGNORED_WRITES = re.compile(
    r'"(django_session|models_app_(entry|signinattempt))"|UPDATE "models_app_token" SET "last_used"'
)


def uploaded_file(text, name="file.csv"):
    return SimpleUploadedFile(name, text.encode())


def layout_form_data(page):
    """Return what a browser would post from an export layout's page."""
    form = page.context["form"]
    fields = [
        *form,
        *form.field_forms.management_form,
        *(field for line in form.field_forms for field in line),
    ]
    return {f.html_name: f.value() for f in fields if f.value() not in (None, False)}


def build_full_project(office):
    """Fill the client's project, and return its records and some form data as attributes."""
    records = SimpleNamespace(project=office.project)
    frame = town(120).drop(columns="true")
    frame.loc[0, "price"] = 100  # for screening to suggest a rule
    records.sales = office.add_dataset(frame, latitude="lat", longitude="lon")
    records.parcels = office.add_dataset(frame, "parcels", latitude="lat", longitude="lon")
    records.spare = office.upload(b"pid,pool\n0000001,1\n0000002,0\n", name="pools.csv")
    office.post("data/join/", {"main": records.sales.pk, "other": records.parcels.pk})
    records.joined = office.project.datasets.first()
    office.post("screening/", {"rule": "prices", "shown": "prices", "least": 9, "reason": "Token"})
    records.decision = Decision.objects.latest("id")
    records.run = office.make_run("living_area", "grade")
    Run.objects.filter(pk=records.run.pk).update(teaching="A first model")
    Job.objects.create(project=office.project, kind="sample", status="done")
    office.post("models/market/", {"action": "best"})
    office.run_jobs()
    records.market = Run.objects.latest("id")
    _add_rolls(office, records)
    records.stopped_run = office.submit_run("lot")
    office.post(f"jobs/{records.stopped_run.job_id}/cancel/")
    office.post("values/", {"run": records.run.pk, "dataset": records.parcels.pk})
    records.queued_roll = office.project.rolls.latest("id")
    office.post(f"/api/projects/{office.project.pk}/revaluations", {"roll": records.roll.number})
    records.revaluation = Revaluation.objects.latest("id")
    records.newcomer = User.objects.create_user("newcomer")
    records.link = default_token_generator.make_token(records.newcomer)
    records.deleted = Project.objects.create(name="Deleted town", deleted=timezone.now())
    records.builder = office.builder_data("lot")
    records.suggested = [
        suggestion.key for suggestion in office.get("screening/").context["suggestions"]
    ]
    return records


def _add_rolls(office, records):
    records.signed = office.make_roll(records.run, records.parcels)
    office.post(f"values/{records.signed.pk}/sign-off/", {"revision": 0, "knowing": "on"})
    records.roll = office.make_roll(records.run, records.parcels)
    changes = {"file": uploaded_file("pid,living_area\n0000005,1234\n"), "reason": "Permits"}
    office.post(f"values/{records.roll.pk}/changes/", changes)
    records.layout_fields = layout_form_data(office.get("export/layouts/new/")) | {"action": "save"}
    office.post("export/layouts/new/", records.layout_fields | {"name": "County"})
    records.layout = office.project.layouts.get()
    office.post("export/", {"layout": records.layout.pk})
    office.run_jobs()
    records.amendment = Amendment.objects.latest("id")
    records.output = Output.objects.latest("id")


@contextmanager
def rolled_back():
    """Roll back the block. Yield a list of its SQL writes, except audit events and bookkeeping."""
    writes = []

    def watch(execute, sql, *rest):
        result = execute(sql, *rest)
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and not _IGNORED_WRITES.search(sql):
            writes.append(sql)
        return result

    with transaction.atomic(), connection.execute_wrapper(watch):
        yield writes
        transaction.set_rollback(True)
