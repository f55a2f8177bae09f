"""Inspect the migrations of a database or a backup, and move a database between them."""

from collections.abc import Iterable

from django.apps.registry import Apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from appraisal.versions import NewerFormatError

MigrationKey = tuple[str, str]  # the app's label and the migration's name


def applied_migrations() -> list[MigrationKey]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def check_migrations_known(migrations: Iterable[MigrationKey], source: str) -> None:
    if set(migrations) - MigrationLoader(None).disk_migrations.keys():
        raise NewerFormatError(source)


def check_database_not_newer() -> None:
    """Refuse a newer release's database, which this release could misread or damage."""
    check_migrations_known(applied_migrations(), "This database")


def historical_apps(migrations: Iterable[MigrationKey]) -> Apps:
    """Return the models as they were after these migrations."""
    return MigrationLoader(None).project_state(list(migrations)).apps


def has_users_or_projects(apps: Apps) -> bool:
    """Return whether the office holds anything. All else belongs to a user or a project."""
    labels = ("models_app.user", "models_app.project")
    models = [model for model in apps.get_models() if model._meta.label_lower in labels]
    return any(model._base_manager.exists() for model in models)


def migrate_to(migrations: Iterable[MigrationKey] | None = None) -> None:
    """Migrate forward to the given migrations, or by default to the latest."""
    executor = MigrationExecutor(connection, _run_deferred_checks)
    graph = executor.loader.graph
    targets = graph.leaf_nodes() if migrations is None else migrations
    plan = dict.fromkeys(key for target in targets for key in graph.forwards_plan(target))
    applied = executor.loader.applied_migrations
    executor.migrate([], [(graph.nodes[key], False) for key in plan if key not in applied])


def unapply_all_migrations() -> None:
    executor = MigrationExecutor(connection, _run_deferred_checks)
    executor.migrate([(app, None) for app in sorted(executor.loader.migrated_apps)])


def _run_deferred_checks(*_: object) -> None:
    # Called around each migration. PostgreSQL will not alter a table that has checks pending.
    if connection.vendor == "postgresql":
        connection.check_constraints()
