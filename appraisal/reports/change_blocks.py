"""Before and after, and the shift in the tax base."""

from collections.abc import Sequence

from appraisal import formatting
from appraisal.charts import ratios as charts
from appraisal.ratios import groupings
from appraisal.ratios.change import Shift, TaxBase, progress
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.ranges import MEASURES, range_in_words, verdict
from appraisal.ratios.study import TRIMMED, Study
from appraisal.reports.document import Block, Cell, Chart, Row, Tabular, Text, Tone, picked, row
from appraisal.reports.ratio_blocks import (
    decile_chart,
    estimate,
    judged,
    numbered,
    off_level,
)

_CHANGE_TONES: dict[str, Tone] = {"Better": "good", "Worse": "bad"}


def comparison_table(before: Study, after: Study) -> Tabular:
    def side(study: Study, key: str) -> Row:
        found = verdict(study.overall, key, study.standard)
        return estimate(study.overall, key), judged(found)._replace(remark="")

    def line(key: str) -> Row:
        moved = progress(before.overall[key], after.overall[key], MEASURES[key].family.ideal)
        named = MEASURES[key].name, range_in_words(after.standard.range_for(key))
        change = Cell(moved, tone=_CHANGE_TONES.get(moved, ""))
        return row(*named, *side(before, key), *side(after, key), change)

    sides = "Before", "Verdict before", "After", "Verdict after"
    headings = "Statistic", "Range", *sides, "Change"
    note = "A change is called better or worse only where the two intervals do not overlap."
    return Tabular("Before and after", headings, list(map(line, MEASURES)), note, sortable=False)


def before_and_after(before: Study, after: Study, names: tuple[str, str]) -> list[Block]:
    pairs = after.pairs
    lead = (
        f"Before: {names[0]}. After: {names[1]}. Both are tested on the same "
        f"{formatting.pluralize(len(pairs), 'sale')}, as market values."
    )
    if trimmed := len(pairs.listed.get(TRIMMED, ())):
        lead += f" The {trimmed:,} trimmed from either are left out of both."
    if pairs.source.at_sale_date and not before.pairs.adjusted:
        lead += (
            " Only the later values are as of each sale's date, which favours them in a "
            "moving market."
        )
    deciles = groupings.by_worth((before.worth + after.worth) / 2)
    chart = decile_chart({"Before": before, "After": after}, deciles)
    return [
        Text(lead),
        *off_level(before, "The earlier values"),
        comparison_table(before, after),
        chart,
    ]


def groups_before_and_after(before: Study, after: Study, key: str) -> Tabular:
    grouping, keys = after.grouping(key), ("median", "cod")
    rows = [
        row(name, Cell(old.n, 0), *(estimate(each, k) for k in keys for each in (old, new)))
        for (name, old), (_, new) in zip(
            before.by(grouping, keys), after.by(grouping, keys), strict=True
        )
    ]
    headings = (grouping.title, "Sales", "Median before", "Median after", "COD before", "COD after")
    return Tabular(f"Before and after {grouping.by}", headings, rows)


def tax_shift(base: TaxBase, neighborhood: str, of_all: bool) -> list[Block]:
    """`of_all` is false where the base holds only the parcels that sold."""
    (whole,), deciles = base.shifts(), base.deciles()
    scope = "parcel" if of_all else "sold parcel"
    note = (
        f"Of the {formatting.pluralize(whole.parcels, scope)} with both values"
        + f"; {formatting.pluralize(base.left_out, 'other row')} cannot be compared"
        * bool(base.left_out)
        + ". The change in share is the change in tax, if the same total is raised from these "
        "parcels at one rate with no exemptions or caps."
    )

    def line(shift: Shift) -> Row:
        return (
            *picked(shift, name="text", parcels=0, before="dollars", after="dollars"),
            *picked(shift, median_change="change", share_before="share", share_after="share"),
            *picked(shift, tax_change="change", paying_more="share"),
        )

    def table(grouping: Grouping, shifts: Sequence[Shift]) -> Tabular:
        headings = (
            *(grouping.title, "Parcels", "Total before", "Total after", "Median change"),
            *("Share before", "Share after", "Change in share", "Parcels paying more"),
        )
        return Tabular(
            f"Tax base {grouping.by}", headings, list(map(line, shifts)), note, line(whole)
        )

    shifts = base.shifts(deciles)
    changes = [shift.tax_change for shift in shifts]
    figure = charts.shift_chart("Value decile, from the cheapest", numbered(deciles), changes)
    blocks: list[Block] = [
        Chart("The shift in the tax base", figure, f"Each decile's share of the {scope}s' value."),
        table(deciles, shifts),
    ]
    if neighborhood and base.table.find(neighborhood):
        areas = groupings.by_level(base.table.column(neighborhood))
        blocks.append(table(areas, base.shifts(areas)))
    return blocks
