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
from models_app.backup.schema import check_not_newer
from models_app.cli.main import main
from models_app.core.models.audit_event import Entry
from models_app.core.models.membership import Membership
from models_app.jobs.models.job_result import opened
from models_app.models import Job, Output, Project, Roll, Run
from tests.stored import generations
from tests.support.compose import Compose
from tests.support.offices import (
    altered,
    backed_up,
    done,
    exports,
    members_of,
    office_in,
    restore,
    signed_in,
    zipped,
)

IN_MEMORY = {"default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}}


def contents(backup):
    """Whatever the order of keys."""
    members = members_of(backup)
    tables = json.loads(members.pop("manifest.json"))["tables"]
    return tables, {
        name: list(map(json.loads, content.splitlines())) if name.startswith("tables") else content
        for name, content in members.items()
    }


def files_in(folder):
    return [path for path in (folder / "files").rglob("*") if path.is_file()]


def what_depends_on_the_order_of_keys():
    request = Output.objects.get(kind=Job.Kind.MODEL_EXPORT)
    request.pk, request.file = None, ""
    with opened(done(request, request.kind).file) as file:
        return members_of(file.read()), [run.specification.as_toml() for run in Run.objects.all()]


def test_an_office_moves_to_postgresql_and_back_unchanged(office, tmp_path):
    highest = Project.objects.create(name="Deleted").pk
    Project.objects.filter(pk=highest).delete()
    first, ordered = backed_up(), what_depends_on_the_order_of_keys()
    Run.objects.update(teaching="A \0 that PostgreSQL cannot hold")
    unfit = backed_up()
    with Compose(tmp_path) as compose:
        compose.postgres()
        given = compose.services["postgres"]["environment"]
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": given["POSTGRES_DB"]}
        database |= {key: given[f"POSTGRES_{key}"] for key in ("USER", "PASSWORD")}
        with office_in(
            tmp_path / "moved", database | {"HOST": "127.0.0.1", "PORT": compose.ports["5432"]}
        ):
            with pytest.raises(AppraisalError, match=r"refuses a record in models_app\.run"):
                restore(unfit)
            assert connection.introspection.table_names() == []
            call_command("migrate", verbosity=0)  # as when the server has been started once
            restore(first)
            second = backed_up()
            assert exports() == json.loads((generations()[-1] / "exports.json").read_text())
            assert what_depends_on_the_order_of_keys() == ordered
            assert Project.objects.create(name="New").pk == highest + 1
    with office_in(tmp_path / "back"):
        restore(second)
        assert contents(first) == contents(second) == contents(backed_up())


def test_running_jobs_come_back_waiting_and_sessions_do_not_in_any_storage(office, settings):
    signed_in()
    Job.objects.filter(pk=1).update(status="running", claim=uuid.uuid4())
    default_storage.save("scratch/piece", ContentFile(b"part of a job"))
    backup, values = backed_up(), Roll.objects.last().final_values("value")
    settings.STORAGES = IN_MEMORY
    with office_in(office / "copy"):
        restore(backup)
        assert Job.objects.values_list("status", "claim").get(pk=1) == ("queued", None)
        assert not Session.objects.exists()
        assert default_storage.listdir("")[0] == ["project-1"]
        assert Roll.objects.last().final_values("value") == values
        with pytest.raises(IntegrityError, match="can only be added to"):
            Entry.objects.create(what="New"), Entry.objects.update(what="")
        with pytest.raises(AppraisalError, match="has users or projects already"):
            restore(backup)


def test_a_database_of_an_older_release_is_backed_up_as_it_is_and_brought_forward(office):
    call_command("migrate", "models_app", "0003", verbosity=0)
    backup = backed_up()
    assert "tables/models_app.membership.jsonl" not in members_of(backup)
    with office_in(office / "copy"):
        restore(backup)
        assert Membership.objects.get().reviewer


def test_a_database_of_a_newer_release_is_refused(office):
    check_not_newer()
    MigrationRecorder(connection).record_applied("models_app", "9999_later")
    for use in (check_not_newer, backed_up):
        with pytest.raises(AppraisalError, match="This database was made by a newer release"):
            use()


def test_a_backup_holds_up_no_writer_and_sees_none_of_its_change(office, monkeypatch):
    def write():
        with office_in(office, database):
            Project.objects.update(name="Renamed meanwhile")

    def dump_rows(model, file):
        writer = threading.Thread(target=write)
        writer.start()
        writer.join()
        return usual(model, file)

    usual, database = writing.dump_rows, connection.settings_dict
    monkeypatch.setattr(writing, "dump_rows", dump_rows)
    assert b"Renamed" not in members_of(backed_up())["tables/models_app.project.jsonl"]
    assert Project.objects.get().name == "Renamed meanwhile"


def test_a_file_discarded_during_a_backup_goes_with_its_record(office, monkeypatch):
    def discard(share, step):
        if step == "Copying the files":
            for output in Output.objects.all():
                output.delete()

    monkeypatch.setattr(writing, "_SECONDS_TO_SETTLE", 0)
    assert contents(backed_up(progress=discard)) == contents(backed_up())


def test_a_lost_file_stops_a_backup_unless_it_is_allowed(office, monkeypatch):
    monkeypatch.setattr(writing, "_SECONDS_TO_SETTLE", 0)
    default_storage.delete(lost := Output.objects.first().file.name)
    with pytest.raises(AppraisalError, match=f"lacks 1 file that the database names: {lost}"):
        backed_up()
    backup = backed_up(allow_missing=True)
    with office_in(office / "copy"):
        assert restore(backup).lost == (lost,)


def with_a_file_changed(backup):
    members = members_of(backup)
    name = next(name for name in members if name.startswith("files/"))
    return zipped(members | {name: members[name][::-1]})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda b: b[:-100], "damaged or cut short"),
        (lambda b: b[:5000] + b"x" + b[5001:], "damaged or cut short"),
        (with_a_file_changed, "damaged or cut short"),
        (lambda b: zipped({"sales.csv": "a,b"}), "not a backup"),
        (lambda b: altered(b, {"format_version": 2, "new": 1}), "newer release"),
        (lambda b: altered(b, {"migrations": [["models_app", "9999_later"]]}), "newer release"),
        (lambda b: altered(b, {"tables": []}), "do not match its migrations"),
        (lambda b: altered(b, **{"tables/models_app.job.jsonl": b"[1]"}), "in models_app.job"),
        (lambda b: altered(b, **{"files/project-1/../../secret-key": b""}), "outside the store"),
        (lambda b: altered(b, **{"files//tmp/file": b""}), "outside the store"),
        (lambda b: altered(b, **{"files/project-1\\..\\..\\file": b""}), "outside the store"),
    ],
)
def test_a_backup_that_cannot_be_trusted_is_refused_before_any_change(
    empty, backup, spoil, message
):
    with pytest.raises(AppraisalError, match=message):
        restore(spoil(backup))
    assert connection.introspection.table_names() == files_in(empty) == []


def test_another_programs_database_is_not_restored_over(empty, backup):
    connection.cursor().execute("CREATE TABLE payroll (id integer)")
    with pytest.raises(AppraisalError, match="another program's tables: payroll"):
        restore(backup)


def test_a_restore_that_fails_or_is_killed_can_be_tried_again(empty, backup, monkeypatch):
    def fill_the_disk(storage, name, content):
        if len(files_in(empty)) > 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        return usual(storage, name, content)

    usual = FileSystemStorage._save
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(FileSystemStorage, "_save", fill_the_disk)
        restore(backup)
    assert connection.introspection.table_names() == files_in(empty) == []
    files = {n[6:]: content for n, content in members_of(backup).items() if n.startswith("files/")}
    whole, cut_short, *_ = files
    default_storage.save(whole, ContentFile(files[whole]))
    default_storage.save(cut_short, ContentFile(files[cut_short][:10]))
    restore(backup)
    assert {f"project-1/{path.name}": path.read_bytes() for path in files_in(empty)} == files


def test_the_commands_write_a_private_file_and_keep_it_if_the_folder_is_wrong(office, capsys):
    def run(*words):
        return main(list(map(str, words))), capsys.readouterr().err

    file = office / "office.backup"
    assert "is not a backup" in run("backup", office / "appraisal.sqlite3")[1]
    assert run("backup", file)[0] == 0
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600
    with office_in(office / "new") as new:
        assert run("backup", file)[1].startswith("There is no office in")
        assert "is whole" in run("restore", file, "--check")[1]
        assert files_in(new) == []
        assert "is restored" in run("restore", file)[1]
    assert len(files_in(new)) == len(files_in(office))
    assert not list(office.glob("*.partial"))
