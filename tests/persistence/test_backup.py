"""Backing up an office, and restoring it."""

import errno
import json
import os
import threading
import uuid

import pytest
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.core.management import call_command
from django.db import IntegrityError, connection
from django.db.migrations.recorder import MigrationRecorder

from appraisal.errors import AppraisalError
from models_app.backup import writing
from models_app.backup.rows import dump_rows
from models_app.backup.schema import check_database_not_newer
from models_app.cli.main import main
from models_app.core.models.audit_event import AuditEvent
from models_app.core.models.membership import Membership
from models_app.jobs.models.job_result import open_field_file
from models_app.models import Job, Output, Project, Roll, Run
from tests.stored import generations
from tests.support.backups import (
    export_checksums,
    make_backup,
    make_zip,
    read_zip,
    restore,
    run_job_for,
    signed_in_client,
    tamper_with_backup,
    temporary_office,
)
from tests.support.compose import ComposeServices

IN_MEMORY = {"default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}}


def contents(backup):
    """Return a backup's tables and files, in a form that ignores the order of JSON keys."""
    members = read_zip(backup)
    tables = json.loads(members.pop("manifest.json"))["tables"]
    return tables, {
        name: list(map(json.loads, content.splitlines())) if name.startswith("tables") else content
        for name, content in members.items()
    }


def files_in(folder):
    return [path for path in (folder / "files").rglob("*") if path.is_file()]


def outputs_that_depend_on_key_order():
    request = Output.objects.get(kind=Job.Kind.MODEL_EXPORT)
    request.pk, request.file = None, ""
    with open_field_file(run_job_for(request, request.kind).file) as file:
        return read_zip(file.read()), [run.specification.as_toml() for run in Run.objects.all()]


def test_an_office_moves_to_postgresql_and_back_unchanged(office, tmp_path):
    highest = Project.objects.create(name="Deleted").pk
    Project.objects.filter(pk=highest).delete()
    first = make_backup()
    ordered = outputs_that_depend_on_key_order()
    Run.objects.update(teaching="A \0 that PostgreSQL cannot hold")
    with_nul = make_backup()
    with ComposeServices(tmp_path) as compose:
        compose.postgres()
        with temporary_office(tmp_path / "moved", compose.database_settings()):
            with pytest.raises(AppraisalError, match=r"refuses a record in models_app\.run"):
                restore(with_nul)
            assert connection.introspection.table_names() == []
            call_command("migrate", verbosity=0)  # as when the server has been started once
            restore(first)
            second = make_backup()
            assert export_checksums() == json.loads(
                (generations()[-1] / "exports.json").read_text()
            )
            assert outputs_that_depend_on_key_order() == ordered
            assert Project.objects.create(name="New").pk == highest + 1
    with temporary_office(tmp_path / "back"):
        restore(second)
        assert contents(first) == contents(second) == contents(make_backup())


def test_the_first_releases_backup_restores_to_postgresql(databases, tmp_path):
    stored = generations()[0]
    with ComposeServices(tmp_path) as compose:
        compose.postgres()
        with temporary_office(tmp_path / "office", compose.database_settings()):
            restore((stored / "office.backup").read_bytes())
            assert export_checksums() == json.loads((stored / "exports.json").read_text())
            assert AuditEvent.objects.last().description
            with pytest.raises(IntegrityError):
                AuditEvent.objects.update(description="")


def test_running_jobs_come_back_waiting_and_sessions_do_not_in_any_storage(office, settings):
    signed_in_client()
    Job.objects.filter(pk=1).update(status="running", claim=uuid.uuid4())
    default_storage.save("scratch/subtask", ContentFile(b"part of a job"))
    backup = make_backup()
    values = Roll.objects.last().final_values("value")
    settings.STORAGES = IN_MEMORY
    with temporary_office(office / "copy"):
        restore(backup)
        assert Job.objects.values_list("status", "claim").get(pk=1) == ("queued", None)
        assert not Session.objects.exists()
        assert default_storage.listdir("")[0] == ["project-1"]
        assert Roll.objects.last().final_values("value") == values


def test_a_restored_audit_trail_is_append_only(office):
    AuditEvent.objects.create(description="New")
    with pytest.raises(IntegrityError):
        AuditEvent.objects.update(description="")


def test_an_office_that_is_in_use_is_not_restored_over(office, backup):
    with pytest.raises(AppraisalError, match="has users or projects already"):
        restore(backup)


def test_a_database_of_an_older_release_is_backed_up_as_it_is_and_brought_forward(office):
    call_command("migrate", "models_app", "0003", verbosity=0)
    backup = make_backup()
    assert "tables/models_app.membership.jsonl" not in read_zip(backup)
    with temporary_office(office / "copy"):
        restore(backup)
        # Before there were roles, every user could do everything.
        assert Membership.objects.get().roles == {"administrator", "modeler", "reviewer"}


def test_a_database_of_a_newer_release_is_refused(office):
    check_database_not_newer()
    MigrationRecorder(connection).record_applied("models_app", "9999_later")
    for use in (check_database_not_newer, make_backup):
        with pytest.raises(AppraisalError, match="This database was made by a newer release"):
            use()


def test_a_backup_holds_up_no_writer_and_sees_none_of_its_change(office, monkeypatch):
    def write():
        with temporary_office(office, database):
            Project.objects.update(name="Renamed meanwhile")

    def write_then_dump_rows(model, file):
        writer = threading.Thread(target=write)
        writer.start()
        writer.join()
        return dump_rows(model, file)

    database = connection.settings_dict
    monkeypatch.setattr(writing, "dump_rows", write_then_dump_rows)
    assert b"Renamed" not in read_zip(make_backup())["tables/models_app.project.jsonl"]
    assert Project.objects.get().name == "Renamed meanwhile"


def test_a_file_discarded_during_a_backup_goes_with_its_record(office, monkeypatch):
    def discard(share, step):
        if step == "Copying the files":
            for output in Output.objects.all():
                output.delete()

    monkeypatch.setattr(writing, "_RETRY_SECONDS", 0)
    assert contents(make_backup(progress=discard)) == contents(make_backup())


def test_a_lost_file_stops_a_backup_unless_it_is_allowed(office, monkeypatch):
    monkeypatch.setattr(writing, "_RETRY_SECONDS", 0)
    lost = Output.objects.first().file.name
    default_storage.delete(lost)
    with pytest.raises(AppraisalError, match=f"lacks 1 file that the database names: {lost}"):
        make_backup()
    backup = make_backup(allow_missing=True)
    with temporary_office(office / "copy"):
        assert restore(backup).lost == (lost,)


def with_a_file_changed(backup):
    members = read_zip(backup)
    name = next(name for name in members if name.startswith("files/"))
    return make_zip(members | {name: members[name][::-1]})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda b: b[:-100], "damaged or cut short"),
        (lambda b: b[:5000] + b"x" + b[5001:], "damaged or cut short"),
        (with_a_file_changed, "damaged or cut short"),
        (lambda b: make_zip({"sales.csv": "a,b"}), "not a backup"),
        (lambda b: tamper_with_backup(b, {"format_version": 2, "new": 1}), "newer release"),
        (
            lambda b: tamper_with_backup(b, {"migrations": [["models_app", "9999_later"]]}),
            "newer release",
        ),
        (lambda b: tamper_with_backup(b, {"tables": []}), "do not match its migrations"),
        (
            lambda b: tamper_with_backup(b, **{"tables/models_app.job.jsonl": b"[1]"}),
            "in models_app.job",
        ),
        (
            lambda b: tamper_with_backup(b, **{"files/project-1/../../secret-key": b""}),
            "outside the storage",
        ),
        (lambda b: tamper_with_backup(b, **{"files//tmp/file": b""}), "outside the storage"),
        (
            lambda b: tamper_with_backup(b, **{"files/project-1\\..\\..\\file": b""}),
            "outside the storage",
        ),
    ],
)
def test_a_backup_that_cannot_be_trusted_is_refused_before_any_change(
    empty, backup, damage, message
):
    with pytest.raises(AppraisalError, match=message):
        restore(damage(backup))
    assert connection.introspection.table_names() == files_in(empty) == []


def test_another_programs_database_is_not_restored_over(empty, backup):
    connection.cursor().execute("CREATE TABLE payroll (id integer)")
    with pytest.raises(AppraisalError, match="another program's tables: payroll"):
        restore(backup)


def test_a_restore_that_fails_or_is_killed_can_be_tried_again(empty, backup, monkeypatch):
    def fill_the_disk(storage, name, content):
        if len(files_in(empty)) > 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_save(storage, name, content)

    real_save = FileSystemStorage._save
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(FileSystemStorage, "_save", fill_the_disk)
        restore(backup)
    assert connection.introspection.table_names() == files_in(empty) == []
    files = {n[6:]: content for n, content in read_zip(backup).items() if n.startswith("files/")}
    whole, cut_short, *_ = files
    default_storage.save(whole, ContentFile(files[whole]))
    default_storage.save(cut_short, ContentFile(files[cut_short][:10]))
    restore(backup)
    assert {f"project-1/{path.name}": path.read_bytes() for path in files_in(empty)} == files


def test_the_backup_command_writes_a_private_file(office):
    file = office / "office.backup"
    assert main(["backup", str(file)]) == 0
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600


def test_the_backup_command_does_not_overwrite_another_kind_of_file(office):
    file = office / "sales.csv"
    file.write_text("a,b")
    assert main(["backup", str(file)]) == 1
    assert file.read_text() == "a,b"


def test_backing_up_an_empty_office_leaves_the_earlier_backup(empty, backup):
    file = empty / "office.backup"
    file.write_bytes(backup)
    assert main(["backup", str(file)]) == 1
    assert file.read_bytes() == backup
    assert not list(empty.glob("*.partial"))


def test_the_restore_command_changes_nothing_with_check_and_restores_without_it(empty, backup):
    file = empty / "office.backup"
    file.write_bytes(backup)
    assert main(["restore", str(file), "--check"]) == 0
    assert files_in(empty) == []
    assert main(["restore", str(file)]) == 0
    assert len(files_in(empty)) == sum(name.startswith("files/") for name in read_zip(backup))
