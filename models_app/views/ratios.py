"""The Ratios step: a study's results."""

from collections.abc import Callable, Sequence
from typing import Any

from django.http import HttpResponseBase

from appraisal.ratios.chasing import signs_of_chasing
from appraisal.ratios.horizontal import usual_likeness
from appraisal.reports import equity_blocks, group_blocks, ratio_blocks, sales_blocks, study_report
from appraisal.reports.document import Block
from models_app.models.study import OpenStudy
from models_app.views.study_page import StudyPage, study_view

_MOST_LEVELS = 3_000
_FEW_NUMBERS = 12


def _shown(
    frame: StudyPage,
    study: OpenStudy,
    template: str,
    work: Callable[[], Sequence[Block]],
    *about: object,
    **context: Any,
) -> HttpResponseBase:
    blocks = study.remembered((frame.request.path, about), work)
    return frame.show(study, f"ratios/{template}", blocks, **context)


@study_view
def summary(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    def work() -> list[Block]:
        found = ratio_blocks.findings(study.study, signs_of_chasing(study.study, None, study.as_of))
        return [*found, *ratio_blocks.summary(study.study), sales_blocks.accounting(study.study)]

    return _shown(frame, study, "base", work)


def groupings_offered(study: OpenStudy) -> dict[str, dict[str, str]]:
    """Under each heading, the keys on offer with their names."""
    columns = study.columns()
    return {
        "Usual": study.remembered("usual", lambda: study.study.usual_groupings()),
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
    return _shown(
        frame,
        study,
        "groups",
        lambda: group_blocks.breakdown(study.study, by),
        by,
        by=by,
        offered=offered,
    )


@study_view
def places(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    def work() -> list[Block]:
        return [*group_blocks.over_time(study.study), *group_blocks.on_the_map(study.study)]

    return _shown(frame, study, "base", work)


@study_view
def change(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    return _shown(frame, study, "change", lambda: study_report.change(study.inquiry()))


@study_view
def chasing(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    return _shown(frame, study, "change", lambda: study_report.chasing(study.inquiry()))


@study_view
def representation(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    return _shown(
        frame, study, "base", lambda: study_report.representation(study.inquiry(compared=False))
    )


def alike_in(frame: StudyPage, study: OpenStudy) -> list[str]:
    if "alike" not in frame.request.GET:
        return study.remembered("alike", lambda: usual_likeness(study.study))
    names = [column.name for column in study.columns()]
    return [name for name in dict.fromkeys(frame.request.GET.getlist("alike")) if name in names]


@study_view
def like(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    alike = alike_in(frame, study)
    numbers = ("number", "date")
    names = [c.name for c in study.columns() if c.type in numbers or c.distinct <= _MOST_LEVELS]
    return _shown(
        frame,
        study,
        "like",
        lambda: equity_blocks.like_homes(study.study, alike),
        alike,
        alike=alike,
        names=sorted(names, key=lambda name: name not in alike),
    )
