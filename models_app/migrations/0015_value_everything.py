"""Record each press of Value everything, which is a new kind of job."""

from django.conf import settings
from django.db import migrations, models

_JOB_KINDS = [
    ("import", "Reading the file"),
    ("calibrate", "Running the model"),
    ("value", "Valuing the parcels"),
    ("amend", "Revaluing the changed parcels"),
    ("export", "Writing the file"),
    ("model export", "Writing and checking the model"),
    ("compare", "Comparing the rolls"),
    ("verify", "Recomputing the roll"),
    ("revalue", "Running the revaluation"),
    ("automatic", "Valuing everything"),
    ("sample", "Generating the sample county"),
]


class Migration(migrations.Migration):
    dependencies = [("models_app", "0014_rolls_by_class")]
    operations = [
        migrations.AlterField("Job", "kind", models.CharField(choices=_JOB_KINDS, max_length=20)),
        migrations.AlterField(
            "Output", "kind", models.CharField(choices=_JOB_KINDS, max_length=20)
        ),
        migrations.CreateModel(
            "AutomaticValuation",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("decisions_data", models.JSONField(default=list)),
                ("class_settings", models.JSONField(default=dict)),
                (
                    "author",
                    models.ForeignKey(
                        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
                    ),
                ),
                ("job", models.OneToOneField("models_app.job", models.SET_NULL, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        "models_app.project", models.CASCADE, related_name="%(class)ss"
                    ),
                ),
                (
                    "roll",
                    models.ForeignKey(
                        "models_app.roll", models.SET_NULL, null=True, related_name="+"
                    ),
                ),
            ],
            options={"ordering": ("-id",)},
        ),
    ]
