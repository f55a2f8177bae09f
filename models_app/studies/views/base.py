"""What the pages of a ratio study share: opening the study, the tabs, and paged tables."""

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
from appraisal.reports import Block, Paragraph, Report, ReportTable, Row, write_report_workbook
from models_app.core.downloads import generated_download
from models_app.core.models.project import Project
from models_app.core.pages import parse_int, render_project_page
from models_app.core.pagination import wants_full_table
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.studies.forms.study import StudyForm
from models_app.studies.services.study import ProjectStudy

_PAGE_SIZE = 100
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
    """A request for one tab of a study."""

    request: HttpRequest
    project: Project
    form: StudyForm

    @property
    def parameters(self) -> dict[str, Any]:
        """The query parameters that carry over from tab to tab."""
        alike = self.request.GET.getlist("alike")
        return self.form.parameters | ({"alike": alike} if alike else {})

    @property
    def grouping_key(self) -> str:
        """The grouping that the URL asks for. Bookmarks from 0.1.0 have the British spelling."""
        key = self.request.GET.get("by", "")
        return "neighborhood" if key == "neighbourhood" else key

    def render(self, template: str, **context: Any) -> HttpResponse:
        query = urlencode(self.parameters, doseq=True)
        context.update(study_form=self.form, query=query, parameters=self.parameters, tabs=_TABS)
        return render_project_page(self.request, self.project, "ratios", template, **context)

    def render_study(
        self, study: ProjectStudy, template: str, blocks: Sequence[Block] = (), **context: Any
    ) -> HttpResponseBase:
        """Render the blocks or, if the request is for one table's download, return that."""
        outline = study.content.outline
        page_blocks: list[Block | PagedReportTable] = list(blocks)
        for index, block in enumerate(blocks):
            if not isinstance(block, ReportTable):
                continue
            paged = page_blocks[index] = _paginate(self.request, block, f"t{index}")
            if wants_full_table(self.request, paged.name):
                disclosure = Paragraph(outline.disclosure, "plain")
                report = Report(block.title, self.project.name, [disclosure, paged.table], {})
                filename = f"{slugify(block.title)}.xlsx"
                return generated_download(partial(write_report_workbook, report), filename)
        context["uses_run_sales"] = study.uses_run_sales
        return self.render(template, outline=outline, blocks=page_blocks, **context)


@dataclass(frozen=True)
class PagedReportTable:
    """One page of a table."""

    table: ReportTable
    name: str  # identifies it in the query string
    page: Page[Any]
    rows: Sequence[tuple[int, Row]]  # each with its group's code
    sort: int | None  # the index of a column
    descending: bool
    download_label: str = "for Excel"
    kind = "table"

    @property
    def total(self) -> Row:
        return (self.table.total or ())[: self.table.printed_columns]


def page_and_sort(
    request: HttpRequest, name: str, row_count: int, column_count: int
) -> tuple[Page[Any], int | None, bool]:
    """Return the named table's page of row indexes, its sort column, and whether that descends."""
    query = request.GET if request.GET.get("table") == name else {}
    row_page = Paginator(range(row_count), _PAGE_SIZE).get_page(parse_int(query.get("page"), 1))
    sort = parse_int(query.get("sort"), column_count)
    return row_page, sort if sort < column_count else None, query.get("down") == "1"


def _paginate(request: HttpRequest, table: ReportTable, name: str) -> PagedReportTable:
    row_page, sort, descending = page_and_sort(request, name, len(table.rows), len(table.columns))
    if sort is not None:
        table = table.sorted_by(sort, descending)
    codes = table.group_codes or range(len(table.rows))
    rows = [(codes[index], table.rows[index][: table.printed_columns]) for index in row_page]
    return PagedReportTable(table, name, row_page, rows, sort, descending)


def study_view(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Pass a view the study that the URL asks for, or show why there is none."""

    @wraps(view)
    def wrapper(request: HttpRequest, project_id: int, **kwargs: Any) -> HttpResponseBase:
        project = get_object_or_404(Project, pk=project_id)
        if not confirmed_datasets(project_id, Dataset.Kind.SALES).exists():
            return render_project_page(request, project, "ratios", "empty/no_sales")
        form = StudyForm(project, request.GET)
        tab = StudyPage(request, project, form)
        if not form.is_valid() or form.source is None:
            return tab.render("ratios/none")
        with ExitStack() as files:
            try:
                return view(tab, ProjectStudy(project, form.choices(), files), **kwargs)
            except AppraisalError as error:
                return tab.render("ratios/none", error=str(error))

    return wrapper
