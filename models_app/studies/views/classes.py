"""The table of every class's ratios, which a roll's sign-off page loads too."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from appraisal.reports import class_ratio_table
from models_app.rolls.models.roll import finished_rolls
from models_app.studies.services.study import ProjectStudy, StudyChoices
from models_app.studies.services.study_files import StudyFiles
from models_app.studies.services.summary import class_record, class_studies
from models_app.studies.services.value_sources import roll_source


def class_table_context(studies: Sequence[ProjectStudy], urls: Sequence[str]) -> dict[str, Any]:
    """Return what ratios/_classes.html shows. Each class's name links to its address in `urls`."""
    table = class_ratio_table([class_record(study) for study in studies])
    return {"class_table": table, "class_rows": list(zip(urls, table.rows, strict=True))}


def roll_ratios(request: HttpRequest, project_id: int, roll_id: int) -> HttpResponse:
    """Return the table alone. It opens the sales and the roll, so a page loads it later."""
    roll = get_object_or_404(finished_rolls(project_id), pk=roll_id)
    with StudyFiles() as files:
        studies = class_studies(roll.project, StudyChoices(values=roll_source(roll)), files)
        urls = []
        for study_class in (study.study_class for study in studies):
            query = {"roll": str(roll.pk)} | study_class.parameters
            urls.append(study_class.property_class.url("ratios", query=query))
        return render(request, "ratios/_classes.html", class_table_context(studies, urls))
