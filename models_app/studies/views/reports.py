"""The Reports tab, and the reports that an office signs."""

import io
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.text import slugify

from appraisal.reports import (
    ALL_STATEMENTS,
    STUDY_STATEMENTS,
    ReportStatements,
    StudySections,
    write_report_html,
    write_report_workbook,
)
from appraisal.serialization import to_data
from models_app.access.responses import error_response
from models_app.core.forms import errors_to_form
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import lock_project
from models_app.core.pages import current_user
from models_app.studies.forms.statements import StatementsForm
from models_app.studies.services.report import (
    build_appraisal_report,
    build_appraisal_report_by_class,
    build_ratio_report,
    build_ratio_report_by_class,
)
from models_app.studies.services.study import ProjectStudy
from models_app.studies.views.base import StudyPage, classes_view
from models_app.studies.views.ratios import grouping_choices, like_columns

_BUILDERS = {"ratio-study": build_ratio_report, "mass-appraisal": build_appraisal_report}
_BUILDERS_BY_CLASS = {
    "ratio-study": build_ratio_report_by_class,
    "mass-appraisal": build_appraisal_report_by_class,
}
_WRITERS = {"html": write_report_html, "xlsx": write_report_workbook}
# For each button: the suffix of the report's URL, and any query parameters to add.
_ACTIONS = {"open": ("html", {}), "html": ("html", {"download": 1}), "xlsx": ("xlsx", {})}


@classes_view
def index(tab: StudyPage, studies: list[ProjectStudy]) -> HttpResponseBase:
    """Show the tab. Every button saves the statements first, so no report lacks what was typed."""
    request, project = tab.request, tab.project
    prompts = STUDY_STATEMENTS if studies[0].choices.values.is_uploaded else ALL_STATEMENTS
    form = StatementsForm(prompts, project.statements.texts, request.POST or None)
    if form.is_valid():
        with errors_to_form(form):
            _save_statements(project.pk, form.edited_texts())
    if "HX-Request" in request.headers and form.is_bound:  # the user left a box; the page stays
        message = " ".join(str(error) for errors in form.errors.values() for error in errors)
        return error_response(request, 409, message) if message else HttpResponse(status=204)
    if form.is_valid():  # still, unless the save was refused
        kind, _, action = request.POST.get("make", "").partition(".")
        if kind not in _BUILDERS or action not in _ACTIONS:
            messages.success(request, "The text is saved.")
            return redirect(request.get_full_path())
        suffix, parameters = _ACTIONS[action]
        query = tab.parameters | parameters | {"by": request.POST.get("by", "")}
        return redirect(tab.url("report", kind, suffix, query=query))
    context: dict[str, Any] = {
        "form": form,
        "study_fields": [field for field in form if field.name in STUDY_STATEMENTS],
        "appraisal_fields": [field for field in form if field.name not in STUDY_STATEMENTS],
    }
    if len(studies) > 1:
        return tab.render("reports/index", **context)
    groupings = grouping_choices(studies[0])
    return tab.render_study(studies[0], "reports/index", groupings=groupings, **context)


@transaction.atomic
def _save_statements(project_id: int, texts: dict[str, str]) -> None:
    project = lock_project(project_id)
    stored = project.statements.texts
    if changed := {key: text for key, text in texts.items() if text != stored.get(key, "")}:
        changes = [(ALL_STATEMENTS[key][0], stored.get(key, ""), changed[key]) for key in changed]
        subject = ("text", *changed) if len(changed) == 1 else ("text",)
        record_event(project, AuditKind.PROJECT, "Changed the reports' text", changes, subject)
        project.statements_data = to_data(ReportStatements(stored | changed))
        project.save(update_fields=["statements_data"])


@classes_view
def document(
    tab: StudyPage, studies: list[ProjectStudy], kind: str, suffix: str
) -> HttpResponseBase:
    if kind not in _BUILDERS or suffix not in _WRITERS:
        raise Http404
    query, author = tab.request.GET, current_user(tab.request)
    if len(studies) > 1:
        report = _BUILDERS_BY_CLASS[kind](studies, author)
    else:
        study, columns = studies[0], like_columns(tab, studies[0])
        sections = StudySections(study.content, study.sample, tab.grouping_key, columns)
        report = _BUILDERS[kind](study, sections, author)
    file = io.BytesIO()
    _WRITERS[suffix](report, file)
    file.seek(0)
    name = f"{slugify(tab.project.name) or 'project'}-{kind}.{suffix}"
    return FileResponse(file, as_attachment=suffix == "xlsx" or "download" in query, filename=name)
