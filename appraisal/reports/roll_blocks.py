"""What a mass appraisal report says of a roll."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from appraisal import formatting
from appraisal.reports.document import Block, Cell, Facts, Tabular, Text, filled, picked, row
from appraisal.roll.plan import Part, Plan
from appraisal.valuation.totals import Totals

_STATUSES = {
    "ok": "Valued",
    "review": "Valued, and still flagged for review",
    "unvalued": "Not valued",
}
_SUMS = {
    "value": "Total value",
    "land": "Land",
    "building": "Buildings",
    "assessed": "Assessed value",
}


@dataclass(frozen=True)
class Amended:
    """An override, an edit or the withdrawal of one."""

    date: dt.date
    author: str
    parcel: str  # empty where it concerns several
    what: str
    reason: str
    rows: int
    before: float
    after: float
    of_data: bool
    withdrawn: bool


@dataclass(frozen=True, kw_only=True)
class RollRecord:
    title: str
    plan: Plan
    models: Mapping[int, str]  # the title of each that the plan names
    rules: Sequence[str]
    totals: Totals
    signed: str = ""  # by whom, and when
    seal: str = ""
    notes: Sequence[str] = ()
    amendments: Sequence[Amended] = ()
    overridden: int = 0  # rows with a value or a factor set by hand
    overridden_sold: int = 0  # those of them that are in the ratio study


def roll_facts(roll: RollRecord) -> list[tuple[str, str]]:
    parcels, total = formatting.pluralize(roll.totals.parcels, "parcel"), roll.totals.total_value
    return [
        ("Roll", f"{roll.title}: {parcels}, {formatting.dollars(total)} in all"),
        ("Sign-off", roll.signed or "Not signed. Its values may still change."),
    ]


def values(roll: RollRecord) -> list[Block]:
    totals = roll.totals
    facts = [
        *roll_facts(roll),
        ("Seal", roll.seal),
        *(
            (name, formatting.dollars(totals.sums[key]))
            for key, name in _SUMS.items()
            if totals.sums.get(key)
        ),
        ("Rules", ". ".join(roll.rules) + "."),
    ]
    parts = [
        row(
            part.where or ("All the rest" if at else "All"),
            roll.models[part.model],
            _land(roll, part),
        )
        for at, part in enumerate(roll.plan.parts)
    ]
    counts = [row(_STATUSES[status], Cell(n, 0)) for status, n in totals.counts.items()]
    causes = [row(c.status.capitalize(), c.cause, Cell(c.parcels, 0)) for c in totals.causes]
    return [
        Facts.given(facts),
        *(Text(note, "doubt") for note in roll.notes),
        *filled(
            Tabular(
                "Parts of the roll", ("Parcels", "Model", "Land value from"), parts, sortable=False
            ),
            Tabular(
                "Parcels", ("Status", "Parcels"), counts, total=row("All", Cell(totals.parcels, 0))
            ),
            Tabular(
                "Why parcels are flagged",
                ("Status", "First reason", "Parcels"),
                causes,
                printed_rows=30,
            ),
        ),
        _overridden(roll),
        *filled(
            _amendments("Overrides and acceptances", [a for a in roll.amendments if not a.of_data]),
            _amendments("Changes to the parcels' data", [a for a in roll.amendments if a.of_data]),
        ),
    ]


def _land(roll: RollRecord, part: Part) -> str:
    if part.land_share is not None:
        return f"{formatting.quantity(100 * part.land_share)}% of the value"
    return "" if part.land_model is None else roll.models[part.land_model]


def _overridden(roll: RollRecord) -> Text:
    if not roll.overridden:
        return Text("No value is overridden.")
    return Text(
        f"Parcels whose value is overridden: {roll.overridden:,} "
        f"({roll.overridden / roll.totals.parcels:.2%}). Of those, in the ratio study: "
        f"{roll.overridden_sold:,}."
    )


def _amendments(title: str, found: Sequence[Amended]) -> Tabular:
    rows = [
        row(
            Cell(each.date, remark=each.author),
            each.parcel or formatting.pluralize(each.rows, "parcel"),
            Cell(each.what, remark="Since withdrawn" * each.withdrawn),
            each.reason,
            *picked(each, before="dollars", after="dollars"),
        )
        for each in found
    ]
    headings = ("Made", "Parcel", "Change", "Reason", "Value before", "Value after")
    note = "In the order that they were made, with the values as they then stood."
    return Tabular(title, headings, rows, note, printed_rows=100)
