"""The tabs of a ratio study."""

import numpy as np
from django.http import HttpResponseBase
from django.utils.text import slugify

from appraisal.dictionary import column_choices, label_choice
from appraisal.ratios import SalesListing
from appraisal.reports import Block, Paragraph, sales_table
from models_app.core.downloads import generated_download
from models_app.core.pages import parse_int
from models_app.core.pagination import wants_full_table
from models_app.studies.forms.standard import RatioStandardForm
from models_app.studies.services.study import ProjectStudy
from models_app.studies.views.base import (
    PagedReportTable,
    StudyPage,
    classes_view,
    page_and_sort,
    study_view,
)
from models_app.studies.views.classes import class_table_context

_MAX_LEVELS = 3_000  # of a column that is offered for grouping
_MIN_DISTINCT_FOR_BANDS = 13
_ORDERED_TYPES = ("number", "date")


def grouping_choices(study: ProjectStudy) -> dict[str, dict[str, str]]:
    """Return the keys and names of the groupings on offer, under their menu headings."""
    levels, bands = {}, {}
    for column in study.groupable_columns():
        label = label_choice(column.name, study.content.outline.dictionary)
        if column.distinct <= _MAX_LEVELS:
            levels[f"levels:{column.name}"] = label
        if column.type in _ORDERED_TYPES and column.distinct >= _MIN_DISTINCT_FOR_BANDS:
            bands[f"bands:{column.name}"] = label
    standard = study.content.outline.groupings
    return {"Standard": standard, "Each value of": levels, "Ten bands of": bands}


def like_columns(tab: StudyPage, study: ProjectStudy) -> tuple[str, ...]:
    """Return the columns that define like properties: those in the URL, or else the default."""
    if "alike" not in tab.request.GET:
        return study.content.outline.like_columns
    names = {column.name for column in study.groupable_columns()}
    return tuple(name for name in dict.fromkeys(tab.request.GET.getlist("alike")) if name in names)


@classes_view
def summary(tab: StudyPage, studies: list[ProjectStudy]) -> HttpResponseBase:
    if len(studies) > 1:
        urls = [tab.class_url(study.study_class) for study in studies]
        return tab.render("ratios/classes", **class_table_context(studies, urls))
    study = studies[0]
    content, form = study.content, RatioStandardForm(study.study_class.property_class.standard)
    findings = content.summary_findings()
    blocks = [*findings, *content.summary(with_meanings=True), content.screening({})]
    return tab.render_study(study, "ratios/summary", blocks, standard_form=form)


@study_view
def groups(tab: StudyPage, study: ProjectStudy) -> HttpResponseBase:
    groupings, key = grouping_choices(study), tab.grouping_key
    keys = [key for choices in groupings.values() for key in choices]
    if key not in keys:
        key = keys[0]
    blocks = study.content.groups(key)
    return tab.render_study(study, "ratios/groups", blocks, selected_key=key, groupings=groupings)


@study_view
def time_and_place(tab: StudyPage, study: ProjectStudy) -> HttpResponseBase:
    return tab.render_study(study, "ratios/base", study.content.time_and_place())


@study_view
def before_and_after(tab: StudyPage, study: ProjectStudy) -> HttpResponseBase:
    prompt = Paragraph("Choose earlier values to compare these with.", "plain")
    return tab.render_study(study, "ratios/change", study.content.before_and_after() or [prompt])


@study_view
def like_properties(tab: StudyPage, study: ProjectStudy) -> HttpResponseBase:
    alike = like_columns(tab, study)
    names = [
        column.name
        for column in study.groupable_columns()
        if column.type in _ORDERED_TYPES or column.distinct <= _MAX_LEVELS
    ]
    names.sort(key=lambda name: name not in alike)
    blocks = study.content.like_properties(alike)
    choices = column_choices(names, study.content.outline.dictionary)
    return tab.render_study(study, "ratios/like", blocks, alike=alike, column_choices=choices)


@study_view
def chasing(tab: StudyPage, study: ProjectStudy) -> HttpResponseBase:
    return tab.render_study(study, "ratios/change", study.content.chasing())


@study_view
def representativeness(tab: StudyPage, study: ProjectStudy) -> HttpResponseBase:
    return tab.render_study(study, "ratios/base", study.content.representativeness())


@study_view
def sales(tab: StudyPage, study: ProjectStudy) -> HttpResponseBase:
    title, listing, blocks = _requested_sales(tab, study)
    if wants_full_table(tab.request, "sales"):
        return generated_download(listing.write_csv, f"{slugify(title)[:100]}.csv")
    names = listing.names
    page, sort, descending = page_and_sort(tab.request, "sales", len(listing), len(names))
    if sort is None and "left_out" not in tab.request.GET:
        sort, descending = names.index("Ratio"), True
    if sort is not None:
        listing = listing.sorted_by(names[sort], descending)
    listing = listing.take(np.array(page, np.intp))
    table = sales_table(title, listing, names, study.content.outline.dictionary)
    rows = list(enumerate(table.rows))
    paged = PagedReportTable(table, "sales", page, rows, sort, descending, download_label="CSV")
    return tab.render_study(study, "ratios/sales", blocks, sales=paged)


def _requested_sales(tab: StudyPage, study: ProjectStudy) -> tuple[str, SalesListing, list[Block]]:
    """Return a title, the sales that the URL asks for and, for a group, its statistics."""
    query, listing = tab.request.GET, study.content.context.listing()
    if "left_out" in query:
        return "Sales left out", listing.excluded(), []
    if not tab.grouping_key or "group" not in query:
        return "Sales in the study", listing.included(), []
    key, code = tab.grouping_key, parse_int(query.get("group"), -1)
    title, rows, statistics = study.content.group_detail(key, code, like_columns(tab, study))
    return title, listing.take(rows), [statistics]


@study_view
def sales_csv(tab: StudyPage, study: ProjectStudy) -> HttpResponseBase:
    listing = study.content.context.listing()
    return generated_download(listing.write_csv, f"{slugify(tab.project.name)}-ratios.csv")
