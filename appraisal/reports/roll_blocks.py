"""The section of a mass appraisal report that describes a roll."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.labels import label_level, label_sentence, label_term
from appraisal.ratios.context import StudyContext
from appraisal.reports.blocks import Block, Cell, FactList, Paragraph, ReportTable, Row, make_row
from appraisal.roll.plan import RollPlan
from appraisal.roll.schema import is_overridden
from appraisal.roll.totals import find_large_moves
from appraisal.valuation.outcomes import ValueStatus
from appraisal.valuation.totals import ValuationTotals

_STATUSES: dict[str, str] = {
    ValueStatus.OK: "Valued",
    ValueStatus.REVIEW: "Valued, and flagged for review",
    ValueStatus.UNVALUED: "Not valued",
}
_TOTALS = {
    "value": "Total value",
    "land": "Land",
    "building": "Improvements",
    "assessed": "Assessed value",
}


@dataclass(frozen=True, kw_only=True)
class AmendmentRecord:
    """An override, an edit of the data, or the withdrawal of either."""

    date: dt.date
    author: str
    parcel: str  # empty if it applies to several
    description: str
    reason: str
    row_count: int
    value_before: float
    value_after: float
    changes_data: bool
    is_withdrawn: bool


def count_overrides(entries: pa.Table, contexts: Sequence[StudyContext]) -> tuple[int, int]:
    """Count a roll's entries that have a value or factor set by hand, and those in its studies."""
    overridden = is_overridden(entries["fixed"].to_numpy(), entries["factor"].to_numpy())
    rows, sold = entries["row"].to_numpy()[overridden], 0
    for context in contexts if len(rows) else ():
        match = context.parcel_match
        assert match is not None
        sold_rows = match.population.table.row_numbers[match.is_sold(context.study.pairs.sales)]
        sold += int(np.isin(rows, sold_rows).sum())
    return len(rows), sold


@dataclass(frozen=True, kw_only=True)
class RollRecord:
    """What the report says about a roll."""

    title: str
    plan: RollPlan
    model_titles: Mapping[int, str]  # by the ids in the plan
    rules: Sequence[str]
    totals: ValuationTotals
    sign_off: str  # by whom, and when; empty if it is not signed
    seal: str
    notes: Sequence[str]
    amendments: Sequence[AmendmentRecord]
    override_counts: tuple[int, int]  # from `count_overrides`
    dictionary: DataDictionary = NO_DICTIONARY  # the parcels', for the labels
    class_totals: ValuationTotals | None = None  # by class, if `totals` were stored without them

    def facts(self) -> list[tuple[str, str]]:
        parcels = formatting.pluralize(self.totals.parcels, "parcel")
        summary = f"{self.title}: {parcels}, totaling {formatting.dollars(self.totals.total_value)}"
        sign_off = self.sign_off or "Not signed. Its values may still change."
        return [("Roll", summary), ("Sign-off", sign_off)]

    def blocks(self) -> list[Block]:
        sums, facts = self.totals.sums, [*self.facts(), ("SHA-256 seal", self.seal)]
        facts += [(_TOTALS[key], formatting.dollars(sums[key])) for key in _TOTALS if sums.get(key)]
        facts.append(("Rules", label_sentence(". ".join(self.rules) + ".", self.dictionary)))
        facts += self._class_rules()
        overrides = [amendment for amendment in self.amendments if not amendment.changes_data]
        edits = [amendment for amendment in self.amendments if amendment.changes_data]
        return [
            FactList.without_blanks(facts),
            *(Paragraph(label_sentence(note, self.dictionary), "caution") for note in self.notes),
            self._model_table(),
            *self._status_tables(),
            Paragraph(self._describe_overrides()),
            _amendment_table("Overrides and acceptances", overrides, self.dictionary),
            _amendment_table("Changes to parcel data", edits, self.dictionary),
        ]

    def total_tables(self) -> list[Block]:
        """Return the totals by class and by district, after a notice of any large move."""
        totals, plan = self.class_totals or self.totals, self.plan
        by_class = [(self._class_name(index), group) for index, group in totals.by_class.items()]
        by_district = [
            (label_level(plan.district, code, self.dictionary), group)
            for code, group in totals.by_district.items()
        ]
        district = self.dictionary.label(plan.district) if by_district else "District"
        moves = find_large_moves(totals, plan)
        return [
            *(Paragraph(label_sentence(m.describe(), self.dictionary), "caution") for m in moves),
            _totals_table("Class", "Totals by class", by_class, totals),
            _totals_table(district, "Totals by district", by_district, totals),
        ]

    def _class_name(self, index: int) -> str:
        is_named = index < 0 or self.plan.classes[index].name or not self.plan.classes[index].where
        name = self.plan.class_name(index)
        return name if is_named else label_term(name, self.dictionary)

    def _class_rules(self) -> list[tuple[str, str]]:
        """Describe the rules of each class that has its own."""
        facts = []
        for index, roll_class in enumerate(self.plan.classes):
            if roll_class.rules:
                text = ". ".join(self.plan.class_rules[index].describe()) + "."
                label = f"Rules for {self._class_name(index)}"
                facts.append((label, label_sentence(text, self.dictionary)))
        return facts

    def _model_table(self) -> ReportTable:
        rows = []
        for index, roll_class in enumerate(self.plan.classes):
            land = "" if roll_class.land_model is None else self.model_titles[roll_class.land_model]
            if roll_class.land_share is not None:
                land = f"{formatting.quantity(100 * roll_class.land_share)}% of the value"
            elif roll_class.land_from_prior and not land:
                land = "The land's share of the prior value"
            where = label_term(roll_class.where or "", self.dictionary)
            parcels = Cell(where or ("All others" if index else "All"))
            if roll_class.name and len(self.plan.classes) > 1:
                parcels = Cell(roll_class.name, remark=parcels.text)
            if stated := roll_class.stated:
                approach = Cell(
                    label_sentence(stated.describe(), self.dictionary), remark=stated.basis
                )
            else:
                approach = Cell(
                    "None" if roll_class.model is None else self.model_titles[roll_class.model]
                )
            rows.append(make_row(parcels, approach, land))
        headings = ("Parcels", "Model", "Land value from")
        return ReportTable("Models used", headings, rows, sortable=False)

    def _status_tables(self) -> list[ReportTable]:
        totals = self.totals
        counts = [make_row(_STATUSES[status], Cell(n, 0)) for status, n in totals.counts.items()]
        total = make_row("All", Cell(totals.parcels, 0))
        causes = [
            make_row(
                cause.status.capitalize(),
                label_sentence(cause.cause, self.dictionary),
                Cell(cause.parcels, 0),
            )
            for cause in totals.causes
        ]
        headings = ("Status", "First reason", "Parcels")
        return [
            ReportTable("Parcels by status", ("Status", "Parcels"), counts, total=total),
            ReportTable("Why parcels are flagged", headings, causes, printed_rows=30),
        ]

    def _describe_overrides(self) -> str:
        count, sold = self.override_counts
        if not count:
            return "No values are overridden."
        text = f"Parcels with an overridden value: {count:,} ({count / self.totals.parcels:.2%})."
        return f"{text} Of those, in the ratio study: {sold:,}."


def _totals_table(
    heading: str, title: str, groups: Sequence[tuple[str, ValuationTotals]], whole: ValuationTotals
) -> ReportTable:
    def row(name: str, totals: ValuationTotals) -> Row:
        counts = (
            totals.parcels,
            totals.counts[ValueStatus.REVIEW],
            totals.counts[ValueStatus.UNVALUED],
        )
        cells = [*Cell.several(0, *counts), Cell(totals.total_value, "dollars")]
        if whole.prior_total:
            cells += [Cell(totals.prior_total, "dollars"), Cell(totals.total_change, "change")]
        return make_row(name, *cells)

    headings, note = [heading, "Parcels", "For review", "Unvalued", "Total value"], ""
    if whole.prior_total:
        headings += ["Prior total", "Change"]
        note = "The change is for parcels with a prior value, and counts an unvalued one at $0."
    rows = [row(name, totals) for name, totals in groups]
    return ReportTable(title, headings, rows, note, row("All", whole))


def _amendment_table(
    title: str, amendments: Sequence[AmendmentRecord], dictionary: DataDictionary
) -> ReportTable:
    rows = [
        make_row(
            Cell(amendment.date, remark=amendment.author),
            amendment.parcel or formatting.pluralize(amendment.row_count, "parcel"),
            Cell(
                label_sentence(amendment.description, dictionary),
                remark="Later withdrawn" if amendment.is_withdrawn else "",
            ),
            amendment.reason,
            *Cell.several("dollars", amendment.value_before, amendment.value_after),
        )
        for amendment in amendments
    ]
    headings = ("Date", "Parcel", "Change", "Reason", "Value before", "Value after")
    note = "In the order in which they were made, with the values at that time."
    return ReportTable(title, headings, rows, note, printed_rows=100)
