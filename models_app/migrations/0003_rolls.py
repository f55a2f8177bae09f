import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import models_app.jobs.models.job_result


class Migration(migrations.Migration):
    dependencies = [
        ("models_app", "0002_ratio_standard"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="roll",
            name="aliases",
        ),
        migrations.RemoveField(
            model_name="roll",
            name="all_parcels_csv",
        ),
        migrations.RemoveField(
            model_name="roll",
            name="control_data",
        ),
        migrations.RemoveField(
            model_name="roll",
            name="ids",
        ),
        migrations.RemoveField(
            model_name="roll",
            name="values_only_csv",
        ),
        migrations.AddField(
            model_name="roll",
            name="changes",
            field=models.FileField(
                blank=True, upload_to=models_app.jobs.models.job_result.stored_name
            ),
        ),
        migrations.AddField(
            model_name="roll",
            name="notes",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="roll",
            name="patch",
            field=models.FileField(
                blank=True, upload_to=models_app.jobs.models.job_result.stored_name
            ),
        ),
        migrations.AddField(
            model_name="roll",
            name="plan_data",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="roll",
            name="revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="roll",
            name="seal",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="roll",
            name="signed",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="roll",
            name="signed_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="roll",
            name="signed_note",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="roll",
            name="source",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="later",
                to="models_app.roll",
            ),
        ),
        migrations.AddField(
            model_name="roll",
            name="superseded",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="roll",
            name="version",
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[
                    ("import", "Reading the file"),
                    ("calibrate", "Running the model"),
                    ("value", "Valuing the parcels"),
                    ("amend", "Re-valuing the changed parcels"),
                    ("export", "Writing the file"),
                    ("model export", "Writing and checking the model"),
                    ("compare", "Comparing the rolls"),
                    ("verify", "Recomputing the roll"),
                    ("revalue", "Running the revaluation"),
                    ("sample", "Making up the sample county"),
                ],
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="Amendment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("sequence", models.PositiveIntegerField(null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("edit", "Edit"),
                            ("file", "File of changes"),
                            ("value", "Override"),
                            ("factor", "Factor"),
                            ("accept", "Accepted"),
                            ("withdrawal", "Withdrawal"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reason", models.TextField()),
                ("parcel", models.TextField(blank=True, db_index=True)),
                ("data", models.JSONField(default=dict)),
                (
                    "original",
                    models.FileField(upload_to=models_app.jobs.models.job_result.stored_name),
                ),
                (
                    "contents_file",
                    models.FileField(upload_to=models_app.jobs.models.job_result.stored_name),
                ),
                (
                    "effects",
                    models.FileField(upload_to=models_app.jobs.models.job_result.stored_name),
                ),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, to="models_app.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="models_app.project",
                    ),
                ),
                (
                    "roll",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="made",
                        to="models_app.roll",
                    ),
                ),
                ("rolls", models.ManyToManyField(related_name="amendments", to="models_app.roll")),
                (
                    "withdraws",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="models_app.amendment",
                    ),
                ),
            ],
            options={
                "ordering": ("sequence", "id"),
            },
        ),
        migrations.CreateModel(
            name="Output",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("import", "Reading the file"),
                            ("calibrate", "Running the model"),
                            ("value", "Valuing the parcels"),
                            ("amend", "Re-valuing the changed parcels"),
                            ("export", "Writing the file"),
                            ("model export", "Writing and checking the model"),
                            ("compare", "Comparing the rolls"),
                            ("verify", "Recomputing the roll"),
                            ("revalue", "Running the revaluation"),
                            ("sample", "Making up the sample county"),
                        ],
                        max_length=20,
                    ),
                ),
                ("title", models.CharField(max_length=255)),
                ("request", models.JSONField(default=dict)),
                ("revisions", models.JSONField(default=list)),
                ("result", models.JSONField(null=True)),
                ("file", models.FileField(upload_to=models_app.jobs.models.job_result.stored_name)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "earlier",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="models_app.roll",
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, to="models_app.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="models_app.project",
                    ),
                ),
                (
                    "roll",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outputs",
                        to="models_app.roll",
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Revaluation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("request", models.JSONField()),
                ("made", models.JSONField(default=dict)),
                ("result", models.JSONField(null=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, to="models_app.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="models_app.project",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="models_app.roll",
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("used", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="ComparableChoice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("parcel", models.TextField()),
                ("rows", models.JSONField()),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="models_app.run",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("run"), models.F("parcel"), name="comparables_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="SavedLayout",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                ("data", models.JSONField()),
                ("saved", models.DateTimeField(auto_now=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="layouts",
                        to="models_app.project",
                    ),
                ),
            ],
            options={
                "ordering": ("name",),
                "constraints": [
                    models.UniqueConstraint(
                        models.F("project"), models.F("name"), name="layout_name_once"
                    )
                ],
            },
        ),
    ]
