"""Number runs within their class, and drop the project's ranges, which its class now holds."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("models_app", "0012_first_classes")]
    operations = [
        migrations.RemoveField("Project", "standard_data"),
        migrations.AlterField(
            "Run",
            "property_class",
            models.ForeignKey("models_app.propertyclass", models.PROTECT, related_name="runs"),
        ),
        migrations.RemoveConstraint("Run", "run_number_once"),
        migrations.AddConstraint(
            "Run", models.UniqueConstraint("property_class", "number", name="run_number_in_class")
        ),
    ]
