"""Give each project one class, which holds its runs, its own rules and its ratio ranges."""

from typing import Any

from django.db import migrations

_SHARED_RULES = ("duplicates", "multi-parcel", "resales")


def add_classes(apps: Any, schema_editor: Any) -> None:
    classes = apps.get_model("models_app", "PropertyClass").objects
    for project in apps.get_model("models_app", "Project").objects.order_by("pk"):
        only = classes.create(project=project, standard_data=project.standard_data)
        project.runs.update(property_class=only)
        for decision in project.decisions.exclude(kind="edits").filter(from_roles=False):
            if decision.data.get("rule") not in _SHARED_RULES:
                project.decisions.filter(pk=decision.pk).update(property_class=only)


def return_ranges(apps: Any, schema_editor: Any) -> None:
    for project in apps.get_model("models_app", "Project").objects.all():
        project.standard_data = project.classes.first().standard_data
        project.save(update_fields=["standard_data"])


class Migration(migrations.Migration):
    dependencies = [("models_app", "0011_property_classes")]
    operations = [migrations.RunPython(add_classes, return_ranges)]
