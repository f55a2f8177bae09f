"""The sales behind a study's figures, and those left out of it."""

from dataclasses import replace

import numpy as np
from django.core.paginator import Paginator
from django.http import HttpResponseBase
from django.utils.text import slugify

from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.ratios.horizontal import like_properties
from appraisal.ratios.listing import Listing
from appraisal.ratios.study import Study
from appraisal.reports import group_blocks, sales_blocks
from appraisal.reports.document import Block
from models_app.core.downloads import written
from models_app.core.pages import number
from models_app.core.pagination import wanted_whole
from models_app.studies.services.study import OpenStudy
from models_app.studies.views.base import PAGE_SIZE, PagedTable, StudyPage, sorting, study_view
from models_app.studies.views.ratios import alike_in

_NAME = "sales"


def _chosen(frame: StudyPage, study: OpenStudy) -> tuple[str, Listing, list[Block]]:
    """A title, the sales that the address asks for, and a group's own figures."""
    query, every = frame.request.GET, study.listing()
    if "left_out" in query:
        return "Sales left out", every.left_out(), []
    if not (key := query.get("by")) or "group" not in query:
        return "Sales in the study", every.studied(), []
    about = key, number(query["group"], -1), alike_in(frame, study)
    title, rows, figures = study.cached(("group", about), lambda: _group(study.study, *about))
    return title, every.take(rows), [figures]


def _group(study: Study, key: str, at: int, alike: tuple[str, ...]) -> tuple[str, IntArray, Block]:
    grouping = like_properties(study, alike) if key == "like" else study.grouping(key)
    if at not in range(len(grouping.names)):
        raise AppraisalError("That group is no longer in the study. Choose it again.")
    table = group_blocks.group_table(study, grouping, key, [at])
    figures = replace(table, title="Its statistics", grouping="", sortable=False)
    title = grouping.names[at] if key == "like" else f"{grouping.title}: {grouping.names[at]}"
    return title, np.flatnonzero(grouping.codes == at), figures


@study_view
def sales(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    title, listing, blocks = _chosen(frame, study)
    if wanted_whole(frame.request, _NAME):
        return written(listing.write_csv, f"{slugify(title)[:100]}.csv")
    names = listing.names
    sort, descending, wanted = sorting(frame.request, _NAME, len(names))
    if sort is None and "left_out" not in frame.request.GET:
        sort, descending = names.index("Ratio"), True
    listing = listing if sort is None else listing.sorted_by(names[sort], descending)
    found = Paginator(range(len(listing)), PAGE_SIZE).get_page(wanted)
    table = sales_blocks.sales_table(title, listing.take(np.array(found, np.intp)), names)
    return frame.show(
        study,
        "ratios/sales",
        blocks,
        sales=PagedTable(
            table, _NAME, found, list(enumerate(table.rows)), sort, descending, download="CSV"
        ),
        left_out=study.parts.outline().left_out,
    )


@study_view
def download(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    return written(study.listing().write_csv, f"{slugify(frame.project.name)}-ratios.csv")
