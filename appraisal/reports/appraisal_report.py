"""The mass appraisal report of a model or a roll, with room for the appraiser's statements."""

from collections.abc import Callable, Sequence

from appraisal import formatting
from appraisal.glossary import model_terms
from appraisal.reports.blocks import Block, FactList, Paragraph, Report, ReportTable, Sections
from appraisal.reports.front_matter import FrontMatter
from appraisal.reports.model_blocks import ModelRecord
from appraisal.reports.roll_blocks import RollRecord
from appraisal.reports.statements import APPRAISAL_STATEMENTS
from appraisal.reports.study_report import StudySections

SCOPE_KEYS = ("client", "use", "value", "property", "scope", "assumptions", "best_use")
DISCLAIMER = Paragraph(
    "This report is organized around the topics that USPAP Standard 6 requires a mass appraisal "
    "report to address. Its figures come from the project's records. The appraiser who signs it "
    "must determine whether the appraisal and this report comply with USPAP and the law."
)
NO_ROLL = Paragraph("This report covers a model only. It has no parcel values or overrides.")


def mass_appraisal_report(
    front: FrontMatter, models: Sequence[ModelRecord], roll: RollRecord | None, study: StudySections
) -> Report:
    statement, content = front.statements.block, study.content

    date_fact = valuation_date_fact(models, roll)
    titles = formatting.comma_list([record.title for record in models], 20)
    facts = [date_fact, ("Models" if len(models) > 1 else "Model", titles)]
    if roll:
        facts += roll.facts()
    disclosure = f"Ratio study of {content.context.values.name}: {content.outline.disclosure}"
    cover = front.cover(facts, APPRAISAL_STATEMENTS)
    cover += [DISCLAIMER, Paragraph(disclosure), *content.findings()]
    study_screening = content.screening(front.screening_remarks(study.sample))
    columns = [block for record in models for block in record.columns()]
    sections: Sections = {
        "Scope and valuation date": [FactList([date_fact]), *map(statement, SCOPE_KEYS)],
        "Data": [*front.file_tables(), *columns, statement("collection")],
        **model_sections(front, models),
        "Values and overrides": roll.blocks() if roll else [NO_ROLL],
        "Sales in the ratio study": [FactList(content.facts()), study_screening],
        **study.body(),
        "Reconciliation": [statement("reconciliation", titled=False)],
        "Certification": [statement("certification", titled=False, signed=True)],
        **study.appendices(),
    }
    sections["Model specification"].append(statement("rationale"))
    return Report.assemble("Mass appraisal report", front.subject, cover, sections)


def valuation_date_fact(models: Sequence[ModelRecord], roll: RollRecord | None) -> tuple[str, str]:
    """List each date, since the models of a roll from an earlier release may differ."""
    dates = [record.model.valuation_date for record in models]
    if roll and (roll.plan.valuation_date or not dates):
        dates.insert(0, roll.plan.valuation_date)
    texts = dict.fromkeys(formatting.long_date(date) or "Not set" for date in dates)
    return "Valuation date", formatting.comma_list(list(texts))


def model_sections(front: FrontMatter, models: Sequence[ModelRecord]) -> Sections:
    def per_model(describe: Callable[[ModelRecord], list[Block]]) -> list[Block]:
        blocks: list[Block] = []
        for record in models:
            if len(models) > 1:
                blocks.append(Paragraph(f"{record.title}.", "plain"))
            blocks += describe(record)
        return blocks

    return {
        "Sales screening": per_model(lambda record: record.screening(front)),
        "Time adjustment": per_model(ModelRecord.time_adjustment),
        "Model specification": per_model(ModelRecord.specification),
        "Model calibration": _with_glossary(per_model(ModelRecord.calibration)),
        "Model testing": _with_glossary(per_model(ModelRecord.testing)),
    }


def _with_glossary(blocks: list[Block]) -> list[Block]:
    """Append the meanings of the statistics in the tables, once however many tables there are."""
    tables = [block for block in blocks if isinstance(block, ReportTable) and block.rows]
    terms = model_terms({heading for table in tables for heading, _ in table.columns})
    return [*blocks, FactList(terms)] if terms else blocks
