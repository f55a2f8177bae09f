"""The sales behind a study's figures, and those left out of it."""

from dataclasses import replace

import numpy as np
from django.core.paginator import Paginator
from django.http import HttpResponseBase
from django.utils.text import slugify

from appraisal.errors import AppraisalError
from appraisal.ratios.horizontal import like_homes
from appraisal.ratios.listing import Listing
from appraisal.reports import group_blocks, sales_blocks
from appraisal.reports.document import Block
from models_app.models.study import OpenStudy
from models_app.views.downloads import written
from models_app.views.long_tables import wanted_whole
from models_app.views.page import number
from models_app.views.ratios import alike_in
from models_app.views.study_page import PAGE_SIZE, PagedTable, StudyPage, sorting, study_view

_NAME = "sales"


def _chosen(frame: StudyPage, opened: OpenStudy) -> tuple[str, Listing, list[Block]]:
    """A title, the sales that the address asks for, and a group's own figures."""
    study, query = opened.study, frame.request.GET
    every = Listing.of(study.pairs, study.traits.values())
    if "left_out" in query:
        return "Sales left out", every.left_out(), []
    if not (key := query.get("by")) or "group" not in query:
        return "Sales in the study", every.take(np.arange(len(study.pairs))), []
    grouping = like_homes(study, alike_in(frame, opened)) if key == "like" else study.grouping(key)
    if (at := number(query["group"], -1)) not in range(len(grouping.names)):
        raise AppraisalError("That group is no longer in the study. Choose it again.")
    table = group_blocks.group_table(study, grouping, key, [at])
    figures = replace(table, title="Its statistics", grouping="", sortable=False)
    title = grouping.names[at] if key == "like" else f"{grouping.title}: {grouping.names[at]}"
    return title, every.take(np.flatnonzero(grouping.codes == at)), [figures]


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
        left_out=sum(map(len, study.study.pairs.listed.values())),
    )


@study_view
def download(frame: StudyPage, study: OpenStudy) -> HttpResponseBase:
    listing = Listing.of(study.study.pairs, study.study.traits.values())
    return written(listing.write_csv, f"{slugify(frame.project.name)}-ratios.csv")
