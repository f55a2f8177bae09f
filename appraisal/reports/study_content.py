"""Each part of a ratio study, computed once for its tab and for the reports."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from appraisal import formatting
from appraisal.arrays import IntArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.labels import label_level, label_sentence
from appraisal.errors import AppraisalError
from appraisal.ratios.chasing import run_chasing_tests
from appraisal.ratios.context import StudyContext
from appraisal.ratios.horizontal import LIKE_PROPERTIES, group_like_properties
from appraisal.ratios.listing import REASON_COLUMN, SalesListing
from appraisal.ratios.study import RatioStudy
from appraisal.reports.blocks import Block, Cell, CellFormat, Paragraph, ReportTable
from appraisal.reports.change_blocks import before_and_after_blocks
from appraisal.reports.equity_blocks import (
    chasing_blocks,
    like_property_blocks,
    representativeness_blocks,
)
from appraisal.reports.front_matter import screening_table
from appraisal.reports.group_blocks import group_table, grouping_blocks, map_block, time_block
from appraisal.reports.ratio_blocks import study_findings, summary_blocks
from appraisal.tables.column import Column
from appraisal.tables.dates import day_to_date

_MAX_LISTED_SALES = 5_000
_FORMATS: dict[str, CellFormat] = {"Row": "id", "Ratio": 3}
_FORMATS |= dict.fromkeys(["Price", "Adjusted price", "Value"], "dollars")


def sales_table(
    title: str, listing: SalesListing, names: list[str], dictionary: DataDictionary
) -> ReportTable:
    headings, columns = [], []
    for name in names:
        heading, cells = name, listing.column(name).to_pylist()
        if name == REASON_COLUMN:
            reasons = {reason: label_sentence(reason, dictionary) for reason in listing.reasons}
            cells = list(map(reasons.get, cells))
        elif isinstance(listing.columns[name], Column):  # one of the file's own
            heading = dictionary.label_with_unit(name)
            cells = [cell and label_level(name, cell, dictionary) for cell in cells]
        headings.append(heading)
        columns.append(cells)
    formats = [_FORMATS.get(name, "text") for name in names]
    rows = [tuple(map(Cell, values, formats)) for values in zip(*columns, strict=True)]
    return ReportTable(title, headings, rows, printed_rows=40 if REASON_COLUMN in names else 400)


class StudyOutline:
    """What every tab of a study shows or needs. It holds no sales."""

    def __init__(self, study: RatioStudy) -> None:
        sales = study.pairs.sales
        days = sales.days[~np.isnan(sales.days)]
        self.sale_count = len(sales)
        self.date_range = [day_to_date(days.min()), day_to_date(days.max())] if len(days) else []
        self.excluded_count = sum(map(len, study.pairs.excluded.values()))
        self.omissions = sales.omissions
        self.dictionary = dictionary = study.dictionary
        self.disclosure = label_sentence(study.disclosure(), dictionary)
        self.screening_remarks = [label_sentence(t, dictionary) for t in study.screening_remarks()]
        self.doubtful_remarks = [label_sentence(t, dictionary) for t in study.doubtful_remarks()]
        self.standard = study.standard
        self.characteristics = columns = study.characteristics
        self.groupings = study.standard_groupings()
        self.period = study.period
        keys = ("neighborhood", "size", "age", "grade")  # which define like properties by default
        self.like_columns = tuple(columns[key] for key in keys if key in columns)


@dataclass(frozen=True)
class StudyContent:
    """The blocks of a study. Requests share them through the cache, so do not modify them."""

    context: StudyContext

    @property
    def _study(self) -> RatioStudy:
        return self.context.study

    @cached_property
    def outline(self) -> StudyOutline:
        return self.context.cached("outline", lambda: StudyOutline(self._study))

    def facts(self) -> list[tuple[str, str]]:
        dates = " to ".join(map(formatting.long_date, self.outline.date_range))
        count = f"{self.outline.sale_count:,}"
        return [
            ("Values studied", self.context.values.name),
            ("Sales studied", f"{count}, from {dates}" if dates else count),
            ("Prices and trimming", self.outline.disclosure),
            ("Standard", self.outline.standard.describe()),
        ]

    def screening(self, remarks: dict[str, str]) -> Block:
        outline = self.outline
        label = partial(label_sentence, dictionary=outline.dictionary)
        omissions = [replace(item, reason=label(item.reason)) for item in outline.omissions]
        remarks = {label(rule): remark for rule, remark in remarks.items()}
        return screening_table("Sales screening", omissions, outline.sale_count, remarks)

    def findings(self) -> list[Paragraph]:
        """Return the verdict and every warning, as a report gives them."""
        context = self.context
        findings = context.cached(
            "findings", lambda: study_findings(self._study, context.chasing_tests)
        )
        doubts = " ".join(self.outline.doubtful_remarks)
        warnings = filter(None, [doubts, *self.outline.screening_remarks])
        return [*findings, *(Paragraph(text, "caution") for text in warnings)]

    def summary_findings(self) -> list[Paragraph]:
        """Return the findings without the slow test of unsold parcels, or the doubtful sales.

        A page has a notice of its own for those sales.
        """

        def compute() -> list[Paragraph]:
            tests = run_chasing_tests(self._study, None, self.context.as_of)
            notes = [Paragraph(text, "caution") for text in self.outline.screening_remarks]
            return [*study_findings(self._study, tests), *notes]

        return self.context.cached("summary findings", compute)

    def summary(self, with_meanings: bool) -> list[Block]:
        key = "summary", with_meanings
        return self.context.cached(key, lambda: summary_blocks(self._study, with_meanings))

    def groups(self, key: str) -> list[Block]:
        return self.context.cached(("groups", key), lambda: grouping_blocks(self._study, key))

    def time_and_place(self) -> list[Block]:
        return self.context.cached("map", lambda: [time_block(self._study), map_block(self._study)])

    def before_and_after(self) -> list[Block]:
        return self.context.cached("change", lambda: before_and_after_blocks(self.context))

    def like_properties(self, columns: tuple[str, ...]) -> list[Block]:
        key = "like", columns
        return self.context.cached(key, lambda: like_property_blocks(self._study, columns))

    def chasing(self) -> list[Block]:
        return self.context.cached("chasing", lambda: chasing_blocks(self.context.chasing_tests))

    def representativeness(self) -> list[Block]:
        return self.context.cached("parcels", lambda: representativeness_blocks(self.context))

    def excluded_sales(self) -> list[Block]:
        def compute() -> list[Block]:
            count = self.outline.excluded_count
            listing = SalesListing.from_pairs(self._study.pairs).excluded()
            listing = listing.take(np.arange(min(count, _MAX_LISTED_SALES)))
            text = f"Sales that were trimmed, or that have no usable ratio: {count:,}."
            if len(listing) < count:
                text += f" The first {len(listing):,} are listed. The sales download has them all."
            table = sales_table("Sales left out", listing, listing.names, self.outline.dictionary)
            return [Paragraph(text), table]

        return self.context.cached("excluded", compute) if self.outline.excluded_count else []

    def group_detail(
        self, key: str, code: int, like_columns: tuple[str, ...]
    ) -> tuple[str, IntArray, Block]:
        """Return one group's title, its sales' positions in the listing, and its statistics."""

        def compute() -> tuple[str, IntArray, Block]:
            study, is_like = self._study, key == LIKE_PROPERTIES
            groups = group_like_properties(study, like_columns) if is_like else study.grouping(key)
            if code not in range(len(groups.names)):
                raise AppraisalError("That group is no longer in the study. Choose it again.")
            table = group_table(study, groups, [code])
            table = replace(table, title="Group statistics", grouping_key="", sortable=False)
            title = groups.labels[code] if is_like else f"{groups.title}: {groups.labels[code]}"
            return title, np.flatnonzero(groups.codes == code), table

        return self.context.cached(("group", key, code, like_columns), compute)
