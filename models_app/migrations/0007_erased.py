from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("models_app", "0006_fan_out"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="erased",
            field=models.DateTimeField(null=True),
        ),
    ]
