"""What every report opens with: its cover, where its data came from, and their screening."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

from appraisal import formatting
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.labels import label_sentence
from appraisal.reports.blocks import Block, Cell, FactList, Paragraph, ReportTable, make_row
from appraisal.reports.statements import ALL_STATEMENTS, ReportStatements
from appraisal.sales.sample import SampleDefinition
from appraisal.sales.selection import Omission
from appraisal.tables.profile import TableProfile


@dataclass(frozen=True)
class SourceFile:
    """A file that a report's figures came from."""

    name: str
    contents: str
    rows: int
    added: str = ""  # by whom, and when
    notes: Sequence[str] = ()


def notes_on_file(profile: TableProfile, sources: Sequence[TableProfile]) -> list[str]:
    """Return a file's notes. One that was combined from `sources` does not repeat theirs."""
    if not sources:
        return list(profile.remarks)
    # A profile's remarks end with one for each column that has unreadable cells.
    count = len(profile.remarks) - sum(column.unreadable > 0 for column in profile.columns)
    repeated = {remark for source in sources for remark in source.remarks}
    return [remark for remark in profile.remarks[:count] if remark not in repeated]


@dataclass(frozen=True, kw_only=True)
class FrontMatter:
    """What a report says about the project, its author and its files."""

    subject: str
    date: dt.date
    jurisdiction: str = ""
    property_class: str = ""
    author: str = ""
    is_fictional: bool = False
    statements: ReportStatements = field(default_factory=ReportStatements)
    files: Sequence[SourceFile] = ()
    # For each edit and screening rule, by its description: who made it, and when.
    attributions: dict[str, str] = field(default_factory=dict)

    def cover(self, facts: Sequence[tuple[str, str]], required: Iterable[str]) -> list[Block]:
        """Return the cover, marked as a draft while any `required` statement is unwritten."""
        facts = [
            ("Jurisdiction", self.jurisdiction),
            ("Property class", self.property_class),
            *facts,
            ("Report date", formatting.long_date(self.date)),
            ("Prepared by", self.author),
            ("Software", f"Appraisal Workbench {version('appraisal-workbench')}"),
        ]
        cautions = []
        if self.is_fictional:
            cautions.append("This county is made up. No parcel or sale in it is real.")
        texts = self.statements.texts
        if unwritten := [ALL_STATEMENTS[key][0] for key in required if not texts.get(key)]:
            cautions.append(f"Draft. Not yet written: {'; '.join(unwritten)}.")
        return [FactList.without_blanks(facts), *(Paragraph(text, "caution") for text in cautions)]

    def file_tables(self) -> list[Block]:
        rows = [make_row(f.name, f.contents, Cell(f.rows, 0), f.added) for f in self.files]
        notes = [make_row(file.name, note) for file in self.files for note in file.notes]
        return [
            ReportTable("Data sources", ("File", "Contents", "Rows", "Added by"), rows),
            ReportTable("Notes on the files", ("File", "Note"), notes, printed_rows=30),
        ]

    def edits_block(
        self, sample: SampleDefinition, dictionary: DataDictionary = NO_DICTIONARY
    ) -> Block:
        rows = [
            make_row(
                label_sentence(edit.describe(), dictionary),
                edit.reason,
                self.attributions.get(edit.describe(), ""),
            )
            for edit in sample.edits
        ]
        if not rows:
            return Paragraph("The data were not edited after import.")
        return ReportTable("Data edits", ("Edit", "Reason", "Made by"), rows, printed_rows=60)

    def screening_remarks(self, sample: SampleDefinition) -> dict[str, str]:
        """Return each screening rule's reason and author, by the rule's description."""
        remarks = {}
        for rule in sample.screens:
            description = rule.describe()
            remark = " · ".join(filter(None, [rule.reason, self.attributions.get(description)]))
            remarks[description] = remark
        return remarks


def screening_table(
    title: str,
    omissions: Sequence[Omission],
    used: int,
    remarks: dict[str, str],
    dictionary: DataDictionary = NO_DICTIONARY,
) -> ReportTable:
    """Account for every row of the sales file, down to the `used` sales."""
    remaining = used + sum(omission.count for omission in omissions)
    rows = [make_row("Rows in the file", *Cell.several(0, "", remaining))]
    for omission in omissions:
        remaining -= omission.count
        text = f"Left out: {label_sentence(omission.reason, dictionary)}"
        reason = Cell(text, remark=remarks.get(omission.reason, ""))
        rows.append(make_row(reason, *Cell.several(0, omission.count, remaining)))
    note = "Each row is counted under the first reason that applies to it."
    total = make_row("Sales used", *Cell.several(0, "", used))
    return ReportTable(title, ("Step", "Rows", "Remaining"), rows, note, total, sortable=False)
