"""The two reports for several property classes: a summary, and then a section for each class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from appraisal import formatting
from appraisal.reports.appraisal_report import (
    DISCLAIMER,
    NO_ROLL,
    SCOPE_KEYS,
    model_sections,
    valuation_date_fact,
)
from appraisal.reports.blocks import (
    Block,
    FactList,
    Paragraph,
    Report,
    ReportTable,
    Sections,
    Subheading,
    without_empty,
)
from appraisal.reports.class_blocks import (
    ClassRecord,
    approach_table,
    class_ratio_table,
    class_verdicts,
)
from appraisal.reports.front_matter import FrontMatter
from appraisal.reports.model_blocks import ModelRecord
from appraisal.reports.roll_blocks import RollRecord
from appraisal.reports.statements import APPRAISAL_STATEMENTS, STUDY_STATEMENTS
from appraisal.reports.study_report import StudySections, definitions


@dataclass(frozen=True)
class ClassChapter:
    """All that a report says about one class."""

    record: ClassRecord
    study: StudySections | None  # None if it has no sales, or its study could not be made
    models: Sequence[ModelRecord] = ()  # those that no earlier class has described

    def blocks(self, front: FrontMatter, with_models: bool) -> list[Block]:
        """Return its section. Titles name the class, since a workbook shows no sections."""
        record = self.record
        facts = [("Approach", record.approach), ("Reason", record.reason)]
        sections: Sections = {}
        if with_models:
            sections["Data"] = [block for model in self.models for block in model.columns()]
            sections |= model_sections(front, self.models)
        sections |= self._study_sections(front, with_edits=not with_models)
        blocks: list[Block] = [FactList.without_blanks(facts)] if record.approach else []
        for title, section in without_empty(sections).items():
            blocks.append(Subheading(f"{record.name}: {title}"))
            for block in section:
                if isinstance(block, ReportTable):
                    block = replace(block, title=f"{record.name}: {block.title}")
                blocks.append(block)
        return blocks

    def _study_sections(self, front: FrontMatter, with_edits: bool) -> Sections:
        study = self.study
        if study is None:
            word, remark = self.record.result.verdict
            return {"Ratio study": [Paragraph(f"{word}. {remark.rstrip('.')}.", "plain")]}
        content = study.content
        facts = [("Values as of", formatting.long_date(content.context.as_of)), *content.facts()]
        sales = [
            FactList.without_blanks(facts),
            content.screening(front.screening_remarks(study.sample)),
        ]
        if with_edits:
            sales.append(front.edits_block(study.sample, content.outline.dictionary))
        return {
            "Sales in the ratio study": sales,
            **study.body(),
            "Sales left out of the study": content.excluded_sales(),
        }


def ratio_report_by_class(
    front: FrontMatter, values: str, chapters: Sequence[ClassChapter], roll: RollRecord | None
) -> Report:
    """Return the study of the values that `values` names, which may be those of `roll`."""
    records, statement = [chapter.record for chapter in chapters], front.statements.block
    cover = [*front.cover([("Values studied", values)], STUDY_STATEMENTS), *class_verdicts(records)]
    sections: Sections = {
        "Summary": _summary(records, roll),
        "Purpose and data": [statement("purpose"), *front.file_tables()],
        **_class_sections(front, chapters, with_models=False),
        "Conclusions": [statement("conclusions", titled=False, signed=True)],
        "Appendix: definitions": definitions(records[0].result.standard),
    }
    return Report.assemble("Ratio study", front.subject, cover, sections)


def appraisal_report_by_class(
    front: FrontMatter, chapters: Sequence[ClassChapter], roll: RollRecord | None
) -> Report:
    records, statement = [chapter.record for chapter in chapters], front.statements.block
    date_fact = valuation_date_fact([model for c in chapters for model in c.models], roll)
    cover = front.cover([date_fact, *(roll.facts() if roll else [])], APPRAISAL_STATEMENTS)
    cover += [DISCLAIMER, *class_verdicts(records)]
    sections: Sections = {
        "Summary": _summary(records, roll),
        "Scope and valuation date": [FactList([date_fact]), *map(statement, SCOPE_KEYS)],
        "Data": [*front.file_tables(), statement("collection")],
        "Choice of models": [statement("rationale", titled=False)],
        **_class_sections(front, chapters, with_models=True),
        "Values and overrides": roll.blocks() if roll else [NO_ROLL],
        "Reconciliation": [statement("reconciliation", titled=False)],
        "Certification": [statement("certification", titled=False, signed=True)],
        "Appendix: definitions": definitions(records[0].result.standard),
    }
    return Report.assemble("Mass appraisal report", front.subject, cover, sections)


def _summary(records: Sequence[ClassRecord], roll: RollRecord | None) -> list[Block]:
    totals = roll.total_tables() if roll else []
    return [class_ratio_table(records), approach_table(records), *totals]


def _class_sections(
    front: FrontMatter, chapters: Sequence[ClassChapter], with_models: bool
) -> Sections:
    """The prefix keeps a class named "Data" from taking the place of that section."""
    return {f"Class: {c.record.name}": c.blocks(front, with_models) for c in chapters}
