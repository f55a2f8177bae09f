"""What every report opens with: its cover, and where its data came from."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

from appraisal.formatting import long_date
from appraisal.reports.document import Block, Cell, Facts, Tabular, Text, filled, row
from appraisal.reports.statements import Statements
from appraisal.sales.sample import Sample


@dataclass(frozen=True)
class Source:
    name: str
    holds: str
    rows: int
    origin: str = ""  # who added it, and when
    remarks: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Front:
    subject: str
    date: dt.date
    jurisdiction: str = ""
    property_class: str = ""
    author: str = ""
    made_up: bool = False
    statements: Statements = field(default_factory=Statements)
    sources: Sequence[Source] = ()
    # For each edit and screening rule, by its description: who decided it, and when.
    decided: dict[str, str] = field(default_factory=dict)

    def cover(
        self, facts: Sequence[tuple[str, str]], parts: dict[str, tuple[str, str]]
    ) -> list[Block]:
        every = [
            ("Jurisdiction", self.jurisdiction),
            ("Property class", self.property_class),
            *facts,
            ("Date of this report", long_date(self.date)),
            ("Produced by", self.author),
            ("Software", f"Appraisal Workbench {version('appraisal-workbench')}"),
        ]
        blocks: list[Block] = [Facts.given(every)]
        if self.made_up:
            blocks.append(Text("This county is made up. No parcel or sale in it is real.", "doubt"))
        if unwritten := self.statements.unwritten(parts):
            blocks.append(Text(f"Draft. Not yet written: {'; '.join(unwritten)}.", "doubt"))
        return blocks

    def data(self) -> list[Block]:
        rows = [row(s.name, s.holds, Cell(s.rows, 0), s.origin) for s in self.sources]
        notes = [row(s.name, remark) for s in self.sources for remark in s.remarks]
        return filled(
            Tabular("Data sources", ("File", "Holds", "Rows", "Added"), rows),
            Tabular("Notes on the files", ("File", "Note"), notes, printed_rows=30),
        )

    def edits(self, sample: Sample) -> Block:
        rows = [
            row(edit.describe(), edit.reason, self.decided.get(edit.describe(), ""))
            for edit in sample.edits
        ]
        if not rows:
            return Text("No data were edited after they were read.")
        return Tabular("Edits to the data", ("Edit", "Reason", "Decided"), rows, printed_rows=60)

    def reasons(self, sample: Sample) -> dict[str, str]:
        """For each screening rule, by its description."""
        return {
            rule.describe(): " · ".join(
                filter(None, [rule.reason, self.decided.get(rule.describe())])
            )
            for rule in sample.screens
        }
