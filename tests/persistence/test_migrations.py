"""A database of release 0.1.0 upgrades in place, on SQLite and on PostgreSQL."""

import uuid
from contextlib import ExitStack

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection
from django.utils import timezone

from models_app.backup import schema
from models_app.models import AuditEvent, Job, Membership, SharedSubtask, SignInAttempt, Token
from tests.support.backups import make_backup, read_zip, temporary_office
from tests.support.compose import ComposeServices

TIME = timezone.now()


def fill_database_of_first_release():
    call_command("migrate", "models_app", "0007", verbosity=0)
    apps = schema.historical_apps(schema.applied_migrations())

    def create(model, **fields):
        return apps.get_model("models_app", model).objects.create(**fields)

    user = create("User", username="clerk")
    project = create("Project", name="Made-up town")
    create("Membership", project=project, user=user, modeller=True)
    create("Token", user=user, used=TIME)
    create("Job", project=project, kind="value", notice="{}")
    create("Piece", claim=uuid.uuid4(), offer=uuid.uuid4(), number=3)
    create("Attempt", name="hash", place="device", familiar=True, at=TIME)
    create("Entry", project=project, at=TIME, what="Signed", address="192.0.2.7", page="abc")
    return make_backup()


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def old_backup(request, databases, tmp_path_factory):
    """Switch to an upgraded database, and yield a backup that was made before the upgrade."""
    folder = tmp_path_factory.mktemp(request.param)
    with ExitStack() as stack:
        database = None
        if request.param == "postgresql":
            compose = stack.enter_context(ComposeServices(folder))
            compose.postgres()
            database = compose.database_settings()
        stack.enter_context(temporary_office(folder / "office", database))
        backup = fill_database_of_first_release()
        call_command("migrate", verbosity=0)
        yield backup


def test_renamed_fields_keep_their_values(old_backup):
    event = AuditEvent.objects.values_list("created", "description", "ip_address", "page_token")
    attempt = SignInAttempt.objects.values_list(
        "username_hash", "source", "known_device", "created"
    )
    assert event.get() == (TIME, "Signed", "192.0.2.7", "abc")
    assert attempt.get() == ("hash", "device", True, TIME)
    assert Membership.objects.get().roles == {"modeler"}
    assert Token.objects.get().last_used == TIME
    assert Job.objects.get().workload == "{}"
    assert SharedSubtask.objects.get().number == 3


@pytest.mark.parametrize("sql", ["UPDATE {} SET description = ''", "DELETE FROM {}"])
def test_the_audit_trail_is_still_append_only(old_backup, sql):
    with pytest.raises(IntegrityError):
        connection.cursor().execute(sql.format(AuditEvent._meta.db_table))


def test_subtasks_are_left_out_of_backups_under_either_name(old_backup):
    assert "tables/models_app.piece.jsonl" not in read_zip(old_backup)
    assert "tables/models_app.sharedsubtask.jsonl" not in read_zip(make_backup())


def test_the_migrations_match_the_models(old_backup):
    call_command("makemigrations", check=True, dry_run=True)  # exits if they do not
