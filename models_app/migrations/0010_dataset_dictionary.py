"""Store each dataset's confirmed data dictionary. Those confirmed earlier keep their roles."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("models_app", "0009_decision_from_roles")]
    operations = [migrations.AddField("Dataset", "dictionary_data", models.JSONField(null=True))]
