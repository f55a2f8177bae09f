"""Make the trail append-only, and keep existing users in the existing projects."""

from typing import Any

from django.db import migrations

_REFUSAL = "'The trail can only be added to'"
_TRIGGERS = {
    "sqlite": [
        f"CREATE TRIGGER trail_no_{name} BEFORE {event} ON models_app_entry {condition} "
        f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
        for name, event, condition in (
            ("update", "UPDATE", ""),
            ("delete", "DELETE", ""),
            # INSERT OR REPLACE fires no DELETE trigger.
            ("replace", "INSERT", "WHEN EXISTS (SELECT 1 FROM models_app_entry WHERE id = NEW.id)"),
        )
    ],
    "postgresql": [
        "CREATE FUNCTION trail_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "IF EXISTS (SELECT 1 FROM models_app_entry) THEN "
        f"RAISE integrity_constraint_violation USING MESSAGE = {_REFUSAL}; "
        "END IF; RETURN NULL; END $$",
        "CREATE TRIGGER trail_no_change BEFORE UPDATE OR DELETE ON models_app_entry "
        "FOR EACH ROW EXECUTE FUNCTION trail_refuse()",
        "CREATE TRIGGER trail_no_truncate BEFORE TRUNCATE ON models_app_entry "
        "EXECUTE FUNCTION trail_refuse()",
    ],
}
_UNDO = {
    "sqlite": [f"DROP TRIGGER IF EXISTS trail_no_{n}" for n in ("update", "delete", "replace")],
    "postgresql": ["DROP FUNCTION trail_refuse CASCADE"],
}


def guard_trail(apps: Any, editor: Any) -> None:
    for statement in _TRIGGERS[editor.connection.vendor]:
        editor.execute(statement)


def unguard_trail(apps: Any, editor: Any) -> None:
    for statement in _UNDO[editor.connection.vendor]:
        editor.execute(statement)


def admit_everyone(apps: Any, editor: Any) -> None:
    """Before there were roles, every user could do everything."""
    users, projects, members = (
        apps.get_model("models_app", name).objects.using(editor.connection.alias)
        for name in ("User", "Project", "Membership")
    )
    roles = {"administrator": True, "modeller": True, "reviewer": True}
    for project in projects.all():
        for user in users.all():
            members.get_or_create(project=project, user=user, defaults=roles)


class Migration(migrations.Migration):
    dependencies = [("models_app", "0004_people")]
    operations = [
        migrations.RunPython(guard_trail, unguard_trail),
        migrations.RunPython(admit_everyone, migrations.RunPython.noop),
    ]
