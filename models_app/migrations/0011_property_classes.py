"""Add property classes. PostgreSQL needs the next two steps in transactions of their own."""

from typing import Any

from django.db import migrations, models


def _run_field() -> Any:
    return models.ForeignKey("models_app.run", models.SET_NULL, null=True, related_name="+")


def _class_field(on_delete: Any, related_name: str) -> Any:
    to = "models_app.propertyclass"
    return models.ForeignKey(to, on_delete, null=True, related_name=related_name)


class Migration(migrations.Migration):
    dependencies = [("models_app", "0010_dataset_dictionary")]
    operations = [
        migrations.CreateModel(
            "PropertyClass",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey("models_app.project", models.CASCADE, related_name="classes"),
                ),
                ("position", models.PositiveIntegerField(default=0)),
                ("definition_data", models.JSONField(null=True)),
                ("standard_data", models.JSONField(null=True)),
                ("rules_data", models.JSONField(null=True)),
                ("run", _run_field()),
                ("stated_data", models.JSONField(null=True)),
                ("land_run", _run_field()),
                ("land_share", models.FloatField(null=True)),
            ],
            {"ordering": ("position", "id")},
        ),
        migrations.AddField(
            "Decision", "property_class", _class_field(models.CASCADE, "decisions")
        ),
        migrations.AddField("Run", "property_class", _class_field(models.PROTECT, "runs")),
    ]
