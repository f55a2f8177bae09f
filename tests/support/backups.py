"""Make, alter, restore and compare backups, in offices that exist only for a test."""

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
from models_app.jobs.services import submit_job
from models_app.models import Job, Output, Roll, Run, User
from models_app.workers.celery_tasks import run_job


@contextmanager
def temporary_office(folder, database=None):
    """Switch to the files in `folder`, and to a SQLite database there or `database`."""
    folder.mkdir(exist_ok=True)
    previous = connections["default"]
    database = database or previous.settings_dict | {"NAME": folder / "appraisal.sqlite3"}
    database = connections.configure_settings({"default": database})["default"]
    connections["default"] = load_backend(database["ENGINE"]).DatabaseWrapper(database)
    try:
        with override_settings(MEDIA_ROOT=folder / "files"):
            yield folder
    finally:
        connections["default"].close()
        connections["default"] = previous
        ContentType.objects.clear_cache()
        clear_cache()


def make_backup(**options):
    file = io.BytesIO()
    write_backup(file, **options)
    return file.getvalue()


def restore(content, **options):
    return restore_backup(io.BytesIO(content), **options)


def read_zip(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def make_zip(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tamper_with_backup(backup, manifest=(), **replaced):
    """Return a backup with manifest keys or members replaced, and with checksums that match."""
    members = read_zip(backup)
    new_manifest = json.loads(members["manifest.json"]) | dict(manifest)
    for name, content in replaced.items():
        new_manifest["members"][name] = {
            "size": len(content),
            "sha256": hashlib.sha256(content).hexdigest(),
        }
    return make_zip(members | replaced | {"manifest.json": json.dumps(new_manifest)})


def run_job_for(record, kind):
    """Save a JobResult with a new job, run the job, and return the completed record."""
    record.job = submit_job(record.project, kind)
    record.save()
    run_job(record.job.pk)
    job = Job.objects.get(pk=record.job.pk)
    assert job.status == "done", job.error
    return type(record).objects.get(pk=record.pk)


def signed_in_client():
    client = Client()
    client.force_login(User.objects.order_by("id").first())
    return client


def export_checksums():
    """Return checksums of each direct download, each stored export, and that export made again."""
    client = signed_in_client()
    files = {}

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
            again = run_job_for(output, output.kind)
            files[f"{path} afresh"] = get(again, f"outputs/{again.pk}/file/")
    return {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}


def crawl_pages():
    """Follow links from the home page to each kind of page for each record. Return HTML by URL."""
    client = signed_in_client()
    waiting = ["/"]
    seen = set()
    pages = {}
    while waiting:
        address = waiting.pop(0)
        match = resolve(urlsplit(address).path)
        record_ids = [
            match.kwargs.get(f"{kind}_id") for kind in ("run", "roll", "output", "amendment")
        ]
        if (key := (match.view_name, *record_ids)) in seen:
            continue
        seen.add(key)
        response = client.get(address)
        assert response.status_code in (200, 302), address
        if response.get("Content-Type", "").startswith("text/html") and not response.streaming:
            pages[address] = response.text
            links = re.findall(r'<a\s[^>]*?href="(/[^"]*)"', response.text)
            for url in map(urlsplit, map(unescape, links)):
                if "/parcel/" in url.path:  # the query names the parcel
                    waiting.append(url.geturl())
                elif url.path.endswith("/"):
                    waiting.append(url.path)
    return pages
