"""Whole offices, each with a database and a store of its own, inside the test's process."""

import hashlib
import io
import json
import re
import zipfile
from contextlib import contextmanager
from html import unescape
from urllib.parse import urlsplit

from django.contrib.contenttypes.models import ContentType
from django.db import connections
from django.db.utils import load_backend
from django.test import Client, override_settings
from django.urls import resolve

from appraisal.cache import clear_cache
from models_app.backup.restoring import restore_backup
from models_app.backup.writing import write_backup
from models_app.jobs import queue
from models_app.models import Job, Output, Roll, Run, User
from models_app.workers.celery_tasks import run_job


@contextmanager
def office_in(folder, database=None):
    """SQLite, unless other settings are given."""
    folder.mkdir(exist_ok=True)
    usual = connections["default"]
    database = database or usual.settings_dict | {"NAME": folder / "appraisal.sqlite3"}
    database = connections.configure_settings({"default": database})["default"]
    connections["default"] = load_backend(database["ENGINE"]).DatabaseWrapper(database)
    try:
        with override_settings(MEDIA_ROOT=folder / "files"):
            yield folder
    finally:
        connections["default"].close()
        connections["default"] = usual
        ContentType.objects.clear_cache()
        clear_cache()


def backed_up(**options):
    write_backup(file := io.BytesIO(), **options)
    return file.getvalue()


def restore(content, **options):
    return restore_backup(io.BytesIO(content), **options)


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def altered(backup, manifest=(), **replaced):
    """With checksums that agree."""
    members = members_of(backup)
    about = json.loads(members["manifest.json"]) | dict(manifest)
    for name, content in replaced.items():
        about["members"][name] = {
            "size": len(content),
            "sha256": hashlib.sha256(content).hexdigest(),
        }
    return zipped(members | replaced | {"manifest.json": json.dumps(about)})


def done(record, kind):
    """The record, once a job has completed it."""
    record.job = queue.submit(record.project, kind)
    record.save()
    run_job(record.job.pk)
    assert (job := Job.objects.get(pk=record.job.pk)).status == "done", job.error
    return type(record).objects.get(pk=record.pk)


def signed_in():
    (client := Client()).force_login(User.objects.order_by("id").first())
    return client


def exports():
    """The checksum of each stored export, of the same made afresh, and of each direct download."""
    client, files = signed_in(), {}

    def get(record, path):
        response = client.get(record.project.get_absolute_url() + path)
        assert response.status_code == 200, path
        return response.getvalue()

    for roll in Roll.objects.all():
        for path in (f"export/{roll.pk}/values.csv", f"export/{roll.pk}/all.csv"):
            files[path] = get(roll, path)
    for run in Run.objects.all():
        files[f"runs/{run.pk}/sales.csv"] = get(run, f"runs/{run.pk}/sales.csv")
    for output in Output.objects.exclude(file=""):
        path = f"outputs/{output.pk}/file/"
        files[path] = get(output, path)
        if output.kind == Job.Kind.EXPORT:
            output.pk, output.file = None, ""
            again = done(output, output.kind)
            files[f"{path} afresh"] = get(again, f"outputs/{again.pk}/file/")
    return {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}


def pages():
    """By its address, each kind of page that links lead to from the home page, for each record."""
    client, waiting, seen, found = signed_in(), ["/"], set(), {}
    while waiting:
        match = resolve(address := waiting.pop(0))
        which = [match.kwargs.get(f"{kind}_id") for kind in ("run", "roll", "output", "amendment")]
        if (key := (match.view_name, *which)) in seen:
            continue
        seen.add(key)
        response = client.get(address)
        assert response.status_code in (200, 302), address
        if response.get("Content-Type", "").startswith("text/html") and not response.streaming:
            found[address] = response.text
            links = re.findall(r'<a\s[^>]*?href="(/[^"]*)"', response.text)
            paths = (urlsplit(unescape(link)).path for link in links)
            waiting += [path for path in paths if path.endswith("/")]
    return found
