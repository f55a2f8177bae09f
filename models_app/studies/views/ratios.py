"""The Ratios step: a study's results."""

from django.http import HttpResponseBase

from appraisal.reports.document import Text
from models_app.studies.forms.standard import StandardForm
from models_app.studies.services.study import OpenStudy
from models_app.studies.views.base import StudyPage, study_view

_MOST_LEVELS = 3_000
_FEW_NUMBERS = 12


@study_view
def summary(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    parts = study.parts
    blocks = [*parts.first_findings(), *parts.summary(True), parts.accounting()]
    return frame.show(study, "ratios/summary", blocks, ranges=StandardForm(frame.project.standard))


def groupings_offered(study: OpenStudy) -> dict[str, dict[str, str]]:
    """Under each heading, the keys on offer with their names."""
    columns = study.columns()
    return {
        "Usual": study.parts.outline().groupings,
        "Each value of": {
            f"levels:{c.name}": c.name for c in columns if c.distinct <= _MOST_LEVELS
        },
        "Ten bands of": {
            f"bands:{c.name}": c.name
            for c in columns
            if c.type in ("number", "date") and c.distinct > _FEW_NUMBERS
        },
    }


@study_view
def groups(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    offered = groupings_offered(study)
    keys = [key for found in offered.values() for key in found]
    by = asked if (asked := frame.request.GET.get("by", "")) in keys else keys[0]
    return frame.show(study, "ratios/groups", study.parts.groups(by), by=by, offered=offered)


@study_view
def places(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    return frame.show(study, "ratios/base", study.parts.places())


@study_view
def change(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    lacking = Text("No earlier values were chosen to compare these with.", "plain")
    return frame.show(study, "ratios/change", study.parts.change() or [lacking])


@study_view
def chasing(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    return frame.show(study, "ratios/change", study.parts.chasing())


@study_view
def representation(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    return frame.show(study, "ratios/base", study.parts.representation())


def alike_in(frame: StudyPage, study: OpenStudy) -> tuple[str, ...]:
    if "alike" not in frame.request.GET:
        return study.parts.outline().alike
    names = [column.name for column in study.columns()]
    asked = dict.fromkeys(frame.request.GET.getlist("alike"))
    return tuple(name for name in asked if name in names)


@study_view
def like(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    alike = alike_in(frame, study)
    numbers = ("number", "date")
    names = [c.name for c in study.columns() if c.type in numbers or c.distinct <= _MOST_LEVELS]
    names.sort(key=lambda name: name not in alike)
    return frame.show(study, "ratios/like", study.parts.like(alike), alike=alike, names=names)
