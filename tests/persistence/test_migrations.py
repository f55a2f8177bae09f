"""A database of release 0.1.0 upgrades in place, on SQLite and on PostgreSQL."""

import datetime as dt
import uuid
from contextlib import ExitStack

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection
from django.utils import timezone

from appraisal.sales.screen_rules import CodesScreen, DateScreen
from models_app.backup import schema
from models_app.datasets.services.validity import validity_decisions
from models_app.models import (
    AuditEvent,
    Decision,
    Job,
    Membership,
    Project,
    Run,
    SharedSubtask,
    SignInAttempt,
    Token,
)
from tests.support.backups import make_backup, read_zip, temporary_office
from tests.support.compose import ComposeServices

TIME = timezone.now()
VALIDITY_RULE = {
    "rule": "codes",
    "column": "validity",
    "valid": ["Q"],
    "reason": "Not coded as an arm's-length sale",
}
USERS_RULE = {"rule": "codes", "column": "deed", "valid": ["WD"], "reason": "Not a warranty deed"}
FIRST, LAST = dt.date(2021, 1, 1), dt.date(2022, 12, 31)
DATE_SCREENS = {  # by their descriptions in 0.1.0
    "Sold before 1 January 2021, or undated": DateScreen(first=FIRST),
    "Sold after 31 December 2022, or undated": DateScreen(last=LAST),
    "Sold before 1 January 2021 or after 31 December 2022, or undated": DateScreen(
        first=FIRST, last=LAST
    ),
    "Sold before 1 January 21, or undated": DateScreen(first=dt.date(21, 1, 1)),
}
OTHER_REASONS = ["Sold again within 6 months", "auction is not 1 January 2021"]


def results_with_omissions(reasons):
    omissions = [{"reason": reason, "count": 2, "first_rows": [3, 4]} for reason in reasons]
    return {"rows": 90, "omissions": omissions}


def fill_database_of_first_release():
    call_command("migrate", "models_app", "0007", verbosity=0)
    apps = schema.historical_apps(schema.applied_migrations())

    def create(model, **fields):
        return apps.get_model("models_app", model).objects.create(**fields)

    user = create("User", username="clerk")
    project = create("Project", name="Made-up town", standard_data={"level": 0.4})
    create("Membership", project=project, user=user, modeller=True)
    create("Token", user=user, used=TIME)
    create("Job", project=project, kind="value", notice="{}")
    create("Piece", claim=uuid.uuid4(), offer=uuid.uuid4(), number=3)
    create("Attempt", name="hash", place="device", familiar=True, at=TIME)
    create("Entry", project=project, at=TIME, what="Signed", address="192.0.2.7", page="abc")
    for rule in (VALIDITY_RULE, USERS_RULE):
        create("Decision", project=project, kind="screens", data=rule)
    create("Decision", project=project, kind="screens", data=VALIDITY_RULE, undone=TIME)
    run = {"project": project, "dataset": create("Dataset", project=project, kind="sales")}
    run["specification_data"] = {}
    create("Run", number=1, results_data=results_with_omissions(DATE_SCREENS), **run)
    create("Run", number=2, results_data=results_with_omissions(OTHER_REASONS), **run)
    create("Run", **run)  # unfinished, so it has no results
    run["specification_data"] = {"screens": [USERS_RULE | {"valid": ["Land and house"]}]}
    create(
        "Run", number=3, results_data=results_with_omissions(["deed is not Land or house"]), **run
    )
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


def test_a_project_gets_one_class_with_its_runs_its_ranges_and_its_own_rules(old_backup):
    only = Project.objects.get().classes.get()
    assert [run.number for run in only.runs.order_by("id")] == [1, 2, None, 3]
    assert only.standard.level == 0.4
    assert [decision.data for decision in only.decisions.all()] == [USERS_RULE]


def test_the_roles_form_still_owns_its_validity_rule(old_backup):
    decisions = validity_decisions(Project.objects.get())
    assert [decision.data for decision in decisions] == [VALIDITY_RULE]


def test_an_undone_validity_rule_is_marked_since_it_can_be_restored(old_backup):
    assert Decision.objects.get(undone=TIME).from_roles


def test_a_users_own_codes_rule_is_not_marked(old_backup):
    assert Decision.objects.get(from_roles=False).data == USERS_RULE


def test_a_runs_omission_names_a_code_as_it_is_spelled(old_backup):
    description = CodesScreen(column="deed", valid=("Land and house",)).describe()
    assert Run.objects.get(number=3).results_data == results_with_omissions([description])


def test_a_runs_date_omissions_match_their_screens_descriptions(old_backup):
    descriptions = [screen.describe() for screen in DATE_SCREENS.values()]
    assert Run.objects.get(number=1).results_data == results_with_omissions(descriptions)


def test_other_omissions_and_unfinished_runs_are_unchanged(old_backup):
    assert Run.objects.get(number=2).results_data == results_with_omissions(OTHER_REASONS)
    assert Run.objects.get(number=None).results_data is None


@pytest.mark.parametrize("sql", ["UPDATE {} SET description = ''", "DELETE FROM {}"])
def test_the_audit_trail_is_still_append_only(old_backup, sql):
    with pytest.raises(IntegrityError):
        connection.cursor().execute(sql.format(AuditEvent._meta.db_table))


def test_subtasks_are_left_out_of_backups_under_either_name(old_backup):
    assert "tables/models_app.piece.jsonl" not in read_zip(old_backup)
    assert "tables/models_app.sharedsubtask.jsonl" not in read_zip(make_backup())


def test_the_migrations_match_the_models(old_backup):
    call_command("makemigrations", check=True, dry_run=True)  # exits if they do not
