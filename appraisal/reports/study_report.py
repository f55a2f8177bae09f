"""The ratio study as a report, or as sections of a mass appraisal report."""

from collections.abc import Iterator
from dataclasses import dataclass

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.ratios.definitions import RATIO_STATISTICS
from appraisal.ratios.intervals import MIN_SALES_FOR_VEI
from appraisal.ratios.standard import RatioStandard
from appraisal.ratios.verdicts import FAILS, MEETS, TOO_FEW
from appraisal.reports.blocks import Block, FactList, Paragraph, Report, ReportTable, Sections
from appraisal.reports.front_matter import FrontMatter
from appraisal.reports.statements import STUDY_STATEMENTS
from appraisal.reports.study_content import StudyContent
from appraisal.sales.sample import SampleDefinition


@dataclass(frozen=True)
class StudySections:
    """A study, with the appraiser's choices for its report."""

    content: StudyContent
    sample: SampleDefinition  # the study's own, which need not be any model's
    extra_grouping: str = ""  # its key
    like_columns: tuple[str, ...] | None = None  # None for the default

    def body(self) -> Sections:
        content, columns = self.content, self.like_columns
        if columns is None:
            columns = content.outline.like_columns
        return {
            "Level, uniformity and vertical equity": [*content.findings(), *content.summary(False)],
            "Ratios by group": list(self._group_blocks()),
            "Ratios by time and location": content.time_and_place(),
            "Before and after": self._before_and_after(),
            "Equity among like properties": content.like_properties(columns),
            "Sales chasing": content.chasing(),
            "Representativeness of the sales": content.representativeness(),
        }

    def _before_and_after(self) -> list[Block]:
        try:
            return self.content.before_and_after()
        except AppraisalError as error:  # one class may have no earlier values
            return [Paragraph(f"The earlier values cannot be compared. {error}", "caution")]

    def _group_blocks(self) -> Iterator[Block]:
        """Yield a table for each grouping, and charts for neighborhoods and the extra grouping."""
        outline, columns = self.content.outline, self.content.outline.characteristics
        keys = [key for key in outline.groupings if key in columns or key == "decile"]
        period = "quarter" if outline.period == "month" else outline.period
        aliases = {f"levels:{columns.get(key)}": key for key in ("neighborhood", "class")}
        extra = aliases.get(self.extra_grouping, self.extra_grouping)
        for key in dict.fromkeys(filter(None, [*keys, period, extra])):
            *charts, table = self.content.groups(key)
            assert isinstance(table, ReportTable)
            if key in ("neighborhood", extra):
                yield from charts
            if key == extra or len(table.rows) > 1:
                yield table

    def appendices(self) -> Sections:
        return {
            "Appendix: definitions": definitions(self.content.outline.standard),
            "Appendix: sales left out of the study": self.content.excluded_sales(),
        }


def definitions(standard: RatioStandard) -> list[Block]:
    terms = {statistic.name: statistic.meaning for statistic in RATIO_STATISTICS.values()} | {
        "Ratio": "A parcel's value divided by its sale price.",
        "Value decile": "A tenth of the sales, ranked by the mean of price and market value.",
        "Interval": f"It holds the true figure with {standard.confidence_text} confidence.",
        MEETS: "The statistic is in the range, and its interval does not extend past both ends "
        "of the range. A COD below the range also meets.",
        FAILS: "The whole interval is outside the range.",
        TOO_FEW: "The statistic neither meets nor fails, or there are fewer than "
        f"{standard.min_sales} sales. The VEI needs {MIN_SALES_FOR_VEI}.",
    }
    caveat = Paragraph(
        "The ranges are as commonly cited from the IAAO Standard on Ratio Studies, except the "
        "MKI's and any that the office set. State and local requirements may differ."
    )
    return [FactList(list(terms.items())), caveat]


def ratio_study_report(front: FrontMatter, study: StudySections) -> Report:
    content, statements = study.content, front.statements
    facts = [("Values as of", formatting.long_date(content.context.as_of)), *content.facts()]
    cover = [*front.cover(facts, STUDY_STATEMENTS), *content.findings()]
    screening = content.screening(front.screening_remarks(study.sample))
    data = [
        *front.file_tables(),
        front.edits_block(study.sample, content.outline.dictionary),
        screening,
    ]
    sections: Sections = {
        "Purpose and data": [statements.block("purpose"), *data],
        **study.body(),
        "Conclusions": [statements.block("conclusions", titled=False, signed=True)],
        **study.appendices(),
    }
    return Report.assemble("Ratio study", front.subject, cover, sections)
