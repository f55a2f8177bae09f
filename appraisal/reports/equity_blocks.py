"""The tables and charts of a study's further tests."""

from collections.abc import Sequence
from dataclasses import replace

from appraisal import wording
from appraisal.charts import ratios as charts
from appraisal.ratios import groupings, horizontal
from appraisal.ratios.change import Shift, TaxBase, progress
from appraisal.ratios.chasing import Sign
from appraisal.ratios.coverage import Coverage
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.ranges import FAILS, MEASURES, range_in_words, verdict
from appraisal.ratios.study import TRIMMED, Study
from appraisal.reports.document import Block, Cell, Chart, Row, Tabular, Text, Tone, cells, row
from appraisal.reports.ratio_blocks import (
    decile_chart,
    estimate,
    group_table,
    judged,
    numbered,
    off_level,
)
from appraisal.tables.groups import BLANK_GROUP

_MOST_SETS = 500
_CHANGE_TONES: dict[str, Tone] = {"Better": "good", "Worse": "bad"}
_SIGNS = {
    True: Cell("Found", tone="bad"),
    False: Cell("Not found", tone="good"),
    None: Cell("Not tested", tone="plain"),
}


def comparison_table(before: Study, after: Study) -> Tabular:
    def line(key: str) -> Row:
        moved = progress(before.overall[key], after.overall[key], MEASURES[key].range)
        return row(
            MEASURES[key].name,
            range_in_words(after.standard.range_for(key)),
            *(
                cell
                for each in (before, after)
                for cell in (
                    estimate(each.overall, key),
                    judged(verdict(each.overall, key, each.standard))._replace(remark=""),
                )
            ),
            Cell(moved, tone=_CHANGE_TONES.get(moved, "")),
        )

    headings = (
        "Statistic",
        "Range",
        "Before",
        "Verdict before",
        "After",
        "Verdict after",
        "Change",
    )
    note = "A change is called better or worse only where the two intervals do not overlap."
    return Tabular("Before and after", headings, list(map(line, MEASURES)), note, sortable=False)


def before_and_after(before: Study, after: Study, names: tuple[str, str]) -> list[Block]:
    pairs = after.pairs
    lead = (
        f"Before: {names[0]}. After: {names[1]}. Both are tested on the same "
        f"{wording.count(len(pairs), 'sale')}, as market values."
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


def tax_shift(base: TaxBase, neighbourhood: str, of_all: bool) -> list[Block]:
    """`of_all` is false where the base holds only the parcels that sold."""
    (whole,), deciles = base.shifts(), base.deciles()
    scope = "parcel" if of_all else "sold parcel"
    note = (
        f"Of the {wording.count(whole.parcels, scope)} with both values"
        + f"; {wording.count(base.left_out, 'other row')} cannot be compared" * bool(base.left_out)
        + ". The change in share is the change in tax, if the same total is raised from these "
        "parcels at one rate with no exemptions or caps."
    )

    def line(shift: Shift) -> Row:
        return cells(
            (
                *(shift.name, shift.parcels, shift.before, shift.after, shift.median_change),
                *(shift.share_before, shift.share_after, shift.tax_change, shift.paying_more),
            ),
            *("text", 0, "dollars", "dollars", "change", "share", "share", "change", "share"),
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
    if neighbourhood and base.table.find(neighbourhood):
        areas = groupings.by_level(base.table.column(neighbourhood))
        blocks.append(table(areas, base.shifts(areas)))
    return blocks


def like_homes(study: Study, columns: Sequence[str]) -> list[Block]:
    sets = horizontal.like_homes(study, columns)
    alike = wording.listing(columns, 9) or "value decile"
    if (found := horizontal.likeness(study, sets)) is None:
        few = f"No {study.office.fewest} sales are alike in {alike}. Use fewer columns."
        return [Text(few, "plain")]
    spreads = [figures for _, figures in study.by(sets, ["cod"])[: found.sets]]
    uneven = sum(verdict(figures, "cod", study.standard).word == FAILS for figures in spreads)
    worst = sorted(range(found.sets), key=lambda at: -spreads[at]["cod"].low)[:_MOST_SETS]
    table = group_table(study, sets, "like", worst)
    cut = f" The first {_MOST_SETS:,} are listed." * (found.sets > _MOST_SETS)
    note = f"The sets that are most surely uneven come first.{cut} {table.note}"
    table = replace(table, title="Sets of like homes", note=note, total=None, printed_rows=15)
    text = (
        f"{found.sales:,} of the {len(study.pairs):,} sales fall in "
        f"{wording.count(found.sets, 'set')} of {study.office.fewest} or more that "
        "are alike "
        f"in {alike}. Two homes in one set differ in their ratios by {found.gap:.1f}% on average. "
        f"The COD within sets is {found.cod:.2f}, against {study.overall['cod'].figure:.2f} "
        f"overall. Sets that fail on COD: {uneven:,}."
    )
    return [Text(text, "doubt" if uneven else "plain"), table]


def chasing(signs: Sequence[Sign]) -> list[Block]:
    made, found = (sum(sign.found in words for sign in signs) for words in ((True, False), (True,)))
    if found:
        lead = Text(
            f"Signs of sales chasing: {found} of the {wording.count(made, 'test')} made. If sold "
            "parcels were valued from their own prices, this study flatters the rest. A sign is a "
            "reason to look, not proof: renovation and very like homes give the same signs.",
            "bad",
        )
    elif made:
        lead = Text(f"No sign of sales chasing in the {wording.count(made, 'test')} made.", "good")
    else:
        lead = Text("There are too few sales to test for sales chasing.", "plain")
    rows = [row(Cell(s.test, remark=s.rule), _SIGNS[s.found], s.evidence) for s in signs]
    note = "Trimming does not apply to these tests."
    return [
        lead,
        Tabular(
            "Tests for sales chasing", ("Sign", "Verdict", "Evidence"), rows, note, sortable=False
        ),
    ]


def representation(coverage: Coverage) -> list[Block]:
    parcels, sold = len(coverage.table), len(coverage.sold)
    name, pairs = coverage.match.population.name, coverage.study.pairs
    if not sold:
        return [Text(f"No sale's parcel is in {name}. Check the parcel id of each file.", "doubt")]
    lead = (
        f"The sales are of {sold:,} of the {wording.count(parcels, 'parcel')} in {name} "
        f"({sold / parcels:.1%})."
    )
    if strangers := int((coverage.match.rows[pairs.sales.positions] < 0).sum()):
        lead += f" Sales whose parcel is not there: {strangers:,}."
    blocks: list[Block] = []
    doubts = []
    for grouping in coverage.groupings():
        shares = coverage.shares(grouping)
        rows = [
            (
                *cells(
                    (s.name, s.parcels, s.sold, s.of_parcels, s.of_sold),
                    "text",
                    0,
                    0,
                    "share",
                    "share",
                ),
                Cell(s.standing or "In proportion", tone="doubt" if s.standing else ""),
            )
            for s in shares
        ]
        note = (
            "Out of proportion is by a factor of 1.5, and beyond chance. Had each group sold in "
            f"proportion, the median ratio would be {coverage.reweighted_median(grouping):.3f}, "
            f"against {pairs.median:.3f}."
        )
        headings = (
            grouping.title,
            "Parcels",
            "Sold",
            "Share of parcels",
            "Share of sold",
            "Verdict",
        )
        blocks.append(Tabular(f"Sales and parcels {grouping.by}", headings, rows, note))
        if odd := [s for s in shares if s.standing and s.name != BLANK_GROUP]:
            held = sum(share.of_parcels for share in odd)
            doubts.append(
                f"{len(odd):,} of {len(shares):,} groups {grouping.by} ({held:.1%} of parcels)"
            )
    compared = coverage.characteristics()
    rows = [
        row(
            *(
                each.column,
                each.sales,
                each.parcels,
                Cell(each.gap, "share"),
                Cell(each.uncovered, 0),
            ),
            Cell("Differs", tone="doubt") if each.notable else "Alike",
        )
        for each in compared
    ]
    headings = ("Column", "Sold", "All parcels", "Gap", "Parcels unlike any sold", "Verdict")
    note = "The gap is the most by which their shares differ, below any number or in any levels."
    blocks[:0] = [Tabular("Sold parcels against all", headings, rows, note)] * bool(rows)
    if differing := [each.column for each in compared if each.notable]:
        lead += f" They differ from the rest in {wording.listing(differing)}."
    if doubts:
        lead += f" Out of proportion or unsold: {'; '.join(doubts)}."
    if not (doubts or differing):
        return [Text(f"{lead} They are like the rest in all that was compared.", "good"), *blocks]
    return [Text(lead, "doubt"), *blocks]
