"""Mark the roles form's validity rules with a field, and update stored rule descriptions."""

import re
from typing import Any

from django.db import migrations, models

_VALIDITY_REASON = "Not coded as an arm's-length sale"  # all that marked such a rule in 0.1.0
_DATE_RULE = re.compile(r"Sold (before|after) .*, or undated")
_OLD_DATE = re.compile(r"(\d+) ([A-Z][a-z]+) 0*(\d+)")  # a year mistyped as 0021 may print as 21


def update_rows(apps: Any, schema_editor: Any) -> None:
    decisions = apps.get_model("models_app", "Decision").objects
    validity_rules = decisions.filter(data__rule="codes", data__reason=_VALIDITY_REASON)
    validity_rules.update(from_roles=True)
    # Reports pair a run's omissions with its rules by their descriptions, and two have changed.
    for run in apps.get_model("models_app", "Run").objects.exclude(number=None).iterator():
        screens = run.specification_data.get("screens", [])
        codes = [code for screen in screens for code in screen.get("valid", []) if " and " in code]
        for omission in run.results_data["omissions"]:
            if _DATE_RULE.fullmatch(omission["reason"]):
                omission["reason"] = _OLD_DATE.sub(r"\2 \1, \3", omission["reason"])
            for code in codes:
                omission["reason"] = omission["reason"].replace(code.replace(" and ", " or "), code)
        run.save(update_fields=["results_data"])


class Migration(migrations.Migration):
    dependencies = [("models_app", "0008_standard_names")]
    operations = [
        migrations.AddField("Decision", "from_roles", models.BooleanField(default=False)),
        migrations.RunPython(update_rows, migrations.RunPython.noop),
    ]
