"""Rename models and fields. The audit table keeps its name, because its triggers use it."""

from django.db import migrations, models

_JOB_KINDS = {
    "import": "Reading the file",
    "calibrate": "Running the model",
    "value": "Valuing the parcels",
    "amend": "Revaluing the changed parcels",
    "export": "Writing the file",
    "model export": "Writing and checking the model",
    "compare": "Comparing the rolls",
    "verify": "Recomputing the roll",
    "revalue": "Running the revaluation",
    "sample": "Generating the sample county",
}
_JOB_STATUSES = {
    "queued": "Waiting",
    "running": "Running",
    "done": "Done",
    "failed": "Failed",
    "cancelled": "Canceled",
}
_SUBTASK_STATES = {"pending": "Pending", "started": "Started", "done": "Done", "failed": "Failed"}


class Migration(migrations.Migration):
    dependencies = [("models_app", "0007_erased")]
    operations = [
        # None of these rebuilds the audit table, which in SQLite would drop its triggers.
        migrations.AlterModelTable("Entry", "models_app_entry"),
        migrations.RenameModel("Entry", "AuditEvent"),
        migrations.RenameField("AuditEvent", "at", "created"),
        migrations.RenameField("AuditEvent", "what", "description"),
        migrations.RenameField("AuditEvent", "address", "ip_address"),
        migrations.RenameField("AuditEvent", "page", "page_token"),
        migrations.AlterField(
            "AuditEvent",
            "project",
            models.ForeignKey("models_app.project", models.PROTECT, "audit_events", null=True),
        ),
        migrations.RenameModel("Attempt", "SignInAttempt"),
        migrations.RenameField("SignInAttempt", "name", "username_hash"),
        migrations.RenameField("SignInAttempt", "place", "source"),
        migrations.RenameField("SignInAttempt", "familiar", "known_device"),
        migrations.RenameField("SignInAttempt", "at", "created"),
        migrations.RenameModel("Piece", "SharedSubtask"),
        migrations.RenameField("SharedSubtask", "offer", "group_id"),
        migrations.AlterField(
            "SharedSubtask",
            "state",
            models.CharField(max_length=10, choices=_SUBTASK_STATES, default="pending"),
        ),
        migrations.RenameField("Membership", "modeller", "modeler"),
        migrations.AlterField(
            "Amendment",
            "roll",
            models.ForeignKey("models_app.roll", models.CASCADE, "own_amendments"),
        ),
        migrations.AlterField(
            "Roll",
            "source",
            models.ForeignKey("models_app.roll", models.PROTECT, "successors", null=True),
        ),
        migrations.RenameField("Token", "used", "last_used"),
        migrations.RenameField("Job", "notice", "workload"),
        migrations.AlterField("Job", "kind", models.CharField(max_length=20, choices=_JOB_KINDS)),
        migrations.AlterField(
            "Output", "kind", models.CharField(max_length=20, choices=_JOB_KINDS)
        ),
        migrations.AlterField(
            "Job",
            "status",
            models.CharField(max_length=20, choices=_JOB_STATUSES, default="queued", db_index=True),
        ),
    ]
