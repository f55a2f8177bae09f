"""What a mass appraisal report says of a roll."""

from dataclasses import dataclass

from appraisal import wording
from appraisal.reports.document import Block, Cell, Tabular, Text, row
from appraisal.valuation.totals import Totals


@dataclass(frozen=True)
class RollRecord:
    title: str
    totals: Totals


def roll_facts(roll: RollRecord) -> list[tuple[str, str]]:
    totals = roll.totals
    parcels = wording.count(totals.parcels, "parcel")
    return [("Roll", f"{roll.title}: {parcels}, {wording.dollars(totals.total_value)} in all")]


def values(roll: RollRecord) -> list[Block]:
    totals = roll.totals
    rows = [row(status.capitalize(), Cell(n, 0)) for status, n in totals.counts.items()]
    causes = [row(c.status.capitalize(), c.cause, Cell(c.parcels, 0)) for c in totals.causes]
    return [
        Tabular("Parcels", ("Status", "Parcels"), rows, total=row("All", Cell(totals.parcels, 0))),
        *[Tabular("Why parcels are flagged", ("Status", "First reason", "Parcels"), causes)]
        * bool(causes),
        Text("No value is overridden."),
    ]
