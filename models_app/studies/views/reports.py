"""The reports that an office signs."""

import io

from django.contrib import messages
from django.db import transaction
from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.text import slugify

from appraisal.reports.page import as_html
from appraisal.reports.statements import OF_A_STUDY, OF_AN_APPRAISAL, PARTS, Statements
from appraisal.reports.study_report import Reported
from appraisal.reports.workbook import write_workbook
from appraisal.serialization import to_data
from models_app.access.refusal import refusal
from models_app.core.forms import refusals
from models_app.core.models.audit_event import Kind, record
from models_app.core.models.project import lock
from models_app.core.pages import author
from models_app.studies.forms.statements import StatementsForm
from models_app.studies.services.report import mass_appraisal_report, ratio_report, runs_behind
from models_app.studies.services.study import OpenStudy
from models_app.studies.views.base import StudyPage, study_view
from models_app.studies.views.ratios import alike_in, groupings_offered

_MAKERS = {"ratio-study": ratio_report, "mass-appraisal": mass_appraisal_report}
_ENDINGS = {"open": ("html", {}), "html": ("html", {"download": 1}), "xlsx": ("xlsx", {})}


@study_view
def reports(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    """Each button saves the text first, so that no report lacks what was just typed."""
    request, project = frame.request, frame.project
    of_a_model = bool(runs_behind(study.choices.values))
    form = StatementsForm(
        PARTS if of_a_model else OF_A_STUDY, project.statements, request.POST or None
    )
    if form.is_valid():
        with refusals(form):
            _save(project.pk, form)
    if "HX-Request" in request.headers and form.is_bound:  # a field was left; the page stays
        faults = [str(error) for errors in form.errors.values() for error in errors]
        return refusal(request, 409, " ".join(faults)) if faults else HttpResponse(status=204)
    if form.is_valid():
        kind, _, wanted = request.POST.get("make", "").partition(".")
        if kind not in _MAKERS or wanted not in _ENDINGS:
            messages.success(request, "The text is saved.")
            return redirect(request.get_full_path())
        suffix, more = _ENDINGS[wanted]
        query = frame.kept | more | {"by": request.POST.get("by", "")}
        return redirect(reverse("report", args=[project.pk, kind, suffix], query=query))
    return frame.show(
        study,
        "reports/index",
        form=form,
        of_a_study=[form[key] for key in OF_A_STUDY],
        of_an_appraisal=[form[key] for key in OF_AN_APPRAISAL if of_a_model],
        offered=groupings_offered(study),
    )


@transaction.atomic
def _save(project_id: int, form: StatementsForm) -> None:
    project = lock(project_id)
    stored = project.statements.texts
    if typed := {key: text for key, text in form.typed().items() if text != stored.get(key, "")}:
        changes = [(PARTS[key][0], stored.get(key, ""), text) for key, text in typed.items()]
        subject = ("text", *typed) if len(typed) == 1 else ("text",)
        record(project, Kind.PROJECT, "Changed the reports' text", changes, subject)
        project.statements_data = to_data(Statements(stored | typed))
        project.save(update_fields=["statements_data"])


@study_view
def document(frame: StudyPage, study: OpenStudy, kind: str, suffix: str) -> HttpResponseBase:
    if kind not in _MAKERS or suffix not in ("html", "xlsx"):
        raise Http404
    query, file = frame.request.GET, io.BytesIO()
    reported = Reported(study.parts, study.definition, query.get("by", ""), alike_in(frame, study))
    report = _MAKERS[kind](study, reported, author(frame.request))
    if suffix == "xlsx":
        write_workbook(report, file)
    else:
        file.write(as_html(report))
    file.seek(0)
    name = f"{slugify(frame.project.name) or 'project'}-{kind}.{suffix}"
    return FileResponse(file, as_attachment=suffix == "xlsx" or "download" in query, filename=name)
