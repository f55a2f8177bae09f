"""Which migrations a database or a backup has, and moving a database between them."""

from collections.abc import Iterable

from django.apps.registry import Apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from appraisal.versions import NewerFormatError

Migration = tuple[str, str]


def applied() -> list[Migration]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def check_known(migrations: Iterable[Migration], what: str) -> None:
    if set(migrations) - MigrationLoader(None).disk_migrations.keys():
        raise NewerFormatError(what)


def check_not_newer() -> None:
    """An older release would misread, or spoil, what a newer one has stored."""
    check_known(applied(), "This database")


def models_after(migrations: Iterable[Migration]) -> Apps:
    """The models as they were then, which may be before this release."""
    return MigrationLoader(None).project_state(list(migrations)).apps


def has_people_or_projects(apps: Apps) -> bool:
    """All else that an office holds belongs to one or the other."""
    return any(
        model._base_manager.exists()
        for model in apps.get_models()
        if model._meta.label_lower in ("models_app.user", "models_app.project")
    )


def migrate_to(migrations: Iterable[Migration] | None = None) -> None:
    """Forward only; by default to this release."""
    executor = MigrationExecutor(connection, _settle)
    graph = executor.loader.graph
    targets = graph.leaf_nodes() if migrations is None else migrations
    wanted = dict.fromkeys(step for target in targets for step in graph.forwards_plan(target))
    done = executor.loader.applied_migrations
    executor.migrate([], [(graph.nodes[step], False) for step in wanted if step not in done])


def drop_everything() -> None:
    executor = MigrationExecutor(connection, _settle)
    executor.migrate([(app, None) for app in sorted(executor.loader.migrated_apps)])


def _settle(*_: object) -> None:
    """PostgreSQL will not alter a table while checks on it wait for the transaction to end."""
    if connection.vendor == "postgresql":
        connection.check_constraints()
