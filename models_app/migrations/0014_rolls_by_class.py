"""Let a roll have no model, and record which of its large moves have been acknowledged."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("models_app", "0013_runs_by_class")]
    operations = [
        migrations.AlterField(
            "Roll",
            "run",
            models.ForeignKey("models_app.run", models.PROTECT, null=True, related_name="rolls"),
        ),
        migrations.AddField("Roll", "acknowledged", models.JSONField(default=list)),
    ]
