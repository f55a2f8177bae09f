"""What the pages of a ratio study share: opening the study, the tabs, and paged tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.text import slugify

from appraisal.errors import AppraisalError
from appraisal.reports import Block, Paragraph, Report, ReportTable, Row, write_report_workbook
from appraisal.sales import SelectionProblem
from models_app.core.downloads import generated_download
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.core.pages import parse_int, render_project_page
from models_app.core.pagination import wants_full_table
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.studies.forms.study import StudyForm
from models_app.studies.services.study import ProjectStudy
from models_app.studies.services.study_classes import StudyClass
from models_app.studies.services.study_files import StudyFiles

_PAGE_SIZE = 100
_ALL_CLASS_ROUTES = ("ratios", "reports", "report")  # the other tabs show one class at a time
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
    address_class: PropertyClass | None  # None if the address names none of several classes

    @property
    def route(self) -> str:
        assert self.request.resolver_match is not None
        return str(self.request.resolver_match.url_name)

    @property
    def study_class(self) -> StudyClass | None:
        """The class that the page shows, or None if it shows them all."""
        if self.form.chosen_class or self.route in _ALL_CLASS_ROUTES:
            return self.form.chosen_class
        return next(iter(self.form.classes), None)

    @property
    def current_class(self) -> PropertyClass | None:
        """The project's class that the page's links stay in."""
        if self.study_class:
            return self.study_class.property_class
        return None if self.form.classes else self.address_class

    @property
    def parameters(self) -> dict[str, Any]:
        """The query parameters that carry over from tab to tab."""
        alike = self.request.GET.getlist("alike")
        part = self.study_class.parameters if self.study_class else {}
        return self.form.parameters | part | ({"alike": alike} if alike else {})

    def url(self, route: str, *args: str, query: dict[str, Any]) -> str:
        if self.current_class:
            return self.current_class.url(route, *args, query=query)
        return reverse(route, args=[self.project.pk, *args], query=query)

    def class_url(self, study_class: StudyClass) -> str:
        """Return this tab's address for another class."""
        route = self.route if self.route in _TABS else "ratios"
        query = self.form.parameters | study_class.parameters
        return study_class.property_class.url(route, query=query)

    def _class_links(self) -> list[tuple[str, str, bool]]:
        """Return each class's name and address, and whether it is this page's."""
        if len(self.form.classes) < 2:
            return []
        route = "reports" if self.route == "reports" else "ratios"
        overview = reverse(route, args=[self.project.pk], query=self.form.parameters)
        links = [(c.name, self.class_url(c), c is self.study_class) for c in self.form.classes]
        return [("All classes", overview, self.study_class is None), *links]

    @property
    def grouping_key(self) -> str:
        """The grouping that the URL asks for. Bookmarks from 0.1.0 have the British spelling."""
        key = self.request.GET.get("by", "")
        return "neighborhood" if key == "neighbourhood" else key

    def render(self, template: str, **context: Any) -> HttpResponse:
        query = urlencode(self.parameters, doseq=True)
        context.update(study_form=self.form, query=query, parameters=self.parameters, tabs=_TABS)
        context.update(current_class=self.current_class, study_class=self.study_class)
        context["class_links"] = self._class_links()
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
    """Pass a view the one class's study that the URL asks for, or show why there is none."""

    @wraps(view)
    def with_one_class(tab: StudyPage, studies: list[ProjectStudy]) -> HttpResponseBase:
        return view(tab, studies[0])

    return classes_view(with_one_class)


def classes_view(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Pass a view a list of studies: the URL's class's or, if it names none, every class's."""

    @wraps(view)
    def wrapper(
        request: HttpRequest, project_id: int, class_id: int | None = None, **kwargs: Any
    ) -> HttpResponseBase:
        project = get_object_or_404(Project, pk=project_id)
        address_class = _address_class(project, class_id)
        if not confirmed_datasets(project_id, Dataset.Kind.SALES).exists():
            return render_project_page(request, project, "ratios", "empty/no_sales")
        form = StudyForm(project, address_class, request.GET)
        tab = StudyPage(request, project, form, address_class)
        if not form.is_valid() or form.source is None:
            return tab.render("ratios/none")
        classes, choices = [tab.study_class] if tab.study_class else form.classes, form.choices()
        with StudyFiles() as files:
            try:
                return view(tab, [ProjectStudy(c, choices, files) for c in classes], **kwargs)
            except AppraisalError as error:
                has_no_sales = error.code is SelectionProblem.NO_SALES
                return tab.render("ratios/none", error=str(error), has_no_sales=has_no_sales)

    return wrapper


def _address_class(project: Project, class_id: int | None) -> PropertyClass | None:
    classes = project_classes(project)
    if class_id is None:
        return classes[0] if len(classes) == 1 else None
    for property_class in classes:
        if property_class.pk == class_id:
            return property_class
    raise Http404
