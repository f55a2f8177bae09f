"""The frame around the pages of a ratio study."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.http import urlencode
from django.utils.text import slugify

from appraisal.errors import AppraisalError
from appraisal.reports.document import Block, Report, Row, Tabular, Text
from appraisal.reports.workbook import write_workbook
from models_app.core.downloads import written
from models_app.core.models.project import Project
from models_app.core.pages import number, page
from models_app.core.pagination import wanted_whole
from models_app.datasets.models.dataset import Dataset, confirmed
from models_app.studies.forms.study import StudyForm
from models_app.studies.services.study import OpenStudy

PAGE_SIZE = 100
_TABS = {
    "ratios": "Summary",
    "ratio_groups": "Groups",
    "ratio_places": "Time and place",
    "ratio_change": "Before and after",
    "ratio_like": "Like properties",
    "ratio_chasing": "Sales chasing",
    "ratio_representation": "Representation",
    "ratio_sales": "Sales",
    "reports": "Reports",
}


@dataclass(frozen=True)
class StudyPage:
    request: HttpRequest
    project: Project
    form: StudyForm

    @property
    def kept(self) -> dict[str, Any]:
        """The choices that go from tab to tab."""
        alike = self.request.GET.getlist("alike")
        return self.form.given | ({"alike": alike} if alike else {})

    def render(self, template: str, **context: Any) -> HttpResponse:
        query = urlencode(self.kept, doseq=True)
        frame = {"study": self.form, "kept": self.kept, "query": query, "tabs": _TABS}
        return page(self.request, self.project, "ratios", template, **frame | context)

    def show(
        self, study: OpenStudy, template: str, blocks: Sequence[Block] = (), **context: Any
    ) -> HttpResponseBase:
        outline = study.parts.outline()
        shown = [
            paged(self.request, block, f"t{at}") if isinstance(block, Tabular) else block
            for at, block in enumerate(blocks)
        ]
        for each in shown:
            if isinstance(each, PagedTable) and wanted_whole(self.request, each.name):
                title, about = each.table.title, Text(outline.disclosure, "plain")
                report = Report(title, self.project.name, [about, each.table], [])
                return written(partial(write_workbook, report), f"{slugify(title)}.xlsx")
        return self.render(
            template, studied=outline.sales, disclosure=outline.disclosure, blocks=shown, **context
        )


@dataclass(frozen=True)
class PagedTable:
    table: Tabular
    name: str  # in the address and on the page
    page: Page[Any]
    rows: Sequence[tuple[int, Row]]  # each with its place in the grouping
    sort: int | None
    descending: bool
    sortable: bool = True
    download: str = "for Excel"
    kind: str = "table"

    @property
    def total(self) -> Row:
        return (self.table.total or ())[: self.table.printed_columns]


def sorting(request: HttpRequest, name: str, columns: int) -> tuple[int | None, bool, int]:
    """The column, the direction and the page, if the address gives them for this table."""
    given = request.GET if request.GET.get("table") == name else {}
    sort = number(given.get("sort"), columns)
    return sort if sort < columns else None, given.get("down") == "1", number(given.get("page"), 1)


def paged(request: HttpRequest, table: Tabular, name: str) -> PagedTable:
    sort, descending, wanted = sorting(request, name, len(table.columns))
    table = table if sort is None else table.sorted_by(sort, descending)
    found = Paginator(range(len(table.rows)), PAGE_SIZE).get_page(wanted)
    places = table.places or range(len(table.rows))
    rows = [(places[at], table.rows[at][: table.printed_columns]) for at in found]
    return PagedTable(table, name, found, rows, sort, descending, table.sortable)


def study_view(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Gives a view the study that the address asks for, or shows why there is none."""

    @wraps(view)
    def respond(request: HttpRequest, project_id: int, **arguments: Any) -> HttpResponseBase:
        project = get_object_or_404(Project, pk=project_id)
        if not confirmed(project_id, Dataset.Kind.SALES).exists():
            return page(request, project, "ratios", "empty/no_sales")
        frame = StudyPage(request, project, form := StudyForm(project, request.GET))
        if not form.is_valid() or form.source is None:
            return frame.render("ratios/none")
        with ExitStack() as files:
            try:
                return view(frame, OpenStudy(project, form.choices(), files), **arguments)
            except AppraisalError as error:
                return frame.render("ratios/none", error=str(error))

    return respond
