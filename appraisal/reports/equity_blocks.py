"""Like properties, sales chasing, and whether the sales stand for the parcels."""

from collections.abc import Sequence
from dataclasses import replace

from appraisal import formatting
from appraisal.preparation.representation import Representation
from appraisal.ratios import horizontal
from appraisal.ratios.chasing import Sign
from appraisal.ratios.coverage import Coverage, Share
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.ranges import FAILS, verdict
from appraisal.ratios.study import Study
from appraisal.reports.document import Block, Cell, Tabular, Text, picked, row
from appraisal.reports.group_blocks import group_table
from appraisal.tables.groups import BLANK_GROUP

_MOST_SETS = 500
_SIGNS = {
    True: Cell("Found", tone="bad"),
    False: Cell("Not found", tone="good"),
    None: Cell("Not tested", tone="plain"),
}


def like_properties(study: Study, columns: Sequence[str]) -> list[Block]:
    sets = horizontal.like_properties(study, columns)
    alike = formatting.comma_list(columns, 9) or "value decile"
    if (found := horizontal.likeness(study, sets)) is None:
        few = f"No {study.office.fewest} sales are alike in {alike}. Use fewer columns."
        return [Text(few, "plain")]
    spreads = [figures for _, figures in study.by(sets, ["cod"])[: found.sets]]
    uneven = sum(verdict(figures, "cod", study.standard).word == FAILS for figures in spreads)
    worst = sorted(range(found.sets), key=lambda at: -spreads[at]["cod"].low)[:_MOST_SETS]
    table = group_table(study, sets, "like", worst)
    cut = f" The first {_MOST_SETS:,} are listed." * (found.sets > _MOST_SETS)
    note = f"The sets that are most surely uneven come first.{cut} {table.note}"
    table = replace(table, title="Sets of like properties", note=note, total=None, printed_rows=15)
    text = (
        f"{found.sales:,} of the {len(study.pairs):,} sales fall in "
        f"{formatting.pluralize(found.sets, 'set')} of {study.office.fewest} or more that are alike "
        f"in {alike}. Two sales in one set differ in their ratios by {found.gap:.1f}% on average. "
        f"The COD within sets is {found.cod:.2f}, against {study.overall['cod'].figure:.2f} "
        f"overall. Sets that fail on COD: {uneven:,}."
    )
    return [Text(text, "doubt" if uneven else "plain"), table]


def chasing(signs: Sequence[Sign]) -> list[Block]:
    made, found = (sum(sign.found in words for sign in signs) for words in ((True, False), (True,)))
    if found:
        lead = Text(
            f"Signs of sales chasing: {found} of the {formatting.pluralize(made, 'test')} made. If sold "
            "parcels were valued from their own prices, this study flatters the rest. A sign is a "
            "reason to look, not proof: renovation and very like properties give the same signs.",
            "bad",
        )
    elif made:
        lead = Text(
            f"No sign of sales chasing in the {formatting.pluralize(made, 'test')} made.", "good"
        )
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
    parcels, sold, name = len(coverage.table), len(coverage.sold), coverage.match.population.name
    if not sold:
        return [Text(f"No sale's parcel is in {name}. Check the parcel id of each file.", "doubt")]
    lead = (
        f"The sales are of {sold:,} of the {formatting.pluralize(parcels, 'parcel')} in {name} "
        f"({sold / parcels:.1%})."
    )
    if strangers := int((coverage.match.rows[coverage.study.pairs.sales.positions] < 0).sum()):
        lead += f" Sales whose parcel is not there: {strangers:,}."
    compared, doubts = coverage.characteristics(), []
    tables = [_characteristics(compared)] if compared else []
    if differing := [each.column for each in compared if each.notable]:
        doubts.append(f"They differ from the rest in {formatting.comma_list(differing)}.")
    for grouping in coverage.groupings():
        tables.append(_shares(coverage, grouping, shares := coverage.shares(grouping)))
        if odd := [s.of_parcels for s in shares if s.standing and s.name != BLANK_GROUP]:
            doubts.append(
                f"Groups {grouping.by} that are out of proportion or unsold: {len(odd):,}, "
                f"with {sum(odd):.1%} of the parcels."
            )
    said = " ".join(doubts) or "They are like the rest in all that was compared."
    return [Text(f"{lead} {said}", "doubt" if doubts else "good"), *tables]


def _characteristics(compared: Sequence[Representation]) -> Tabular:
    rows = [
        row(
            *(each.column, each.sales, each.parcels),
            *picked(each, gap="share", uncovered=0),
            Cell("Differs", tone="doubt") if each.notable else "Alike",
        )
        for each in compared
    ]
    headings = ("Column", "Sold", "All parcels", "Gap", "Parcels unlike any sold", "Verdict")
    note = "The gap is the most by which their shares differ, below any number or in any levels."
    return Tabular("Sold parcels against all", headings, rows, note)


def _shares(coverage: Coverage, grouping: Grouping, shares: Sequence[Share]) -> Tabular:
    rows = [
        row(
            *picked(each, name="text", parcels=0, sold=0, of_parcels="share", of_sold="share"),
            Cell(each.standing or "In proportion", tone="doubt" if each.standing else ""),
        )
        for each in shares
    ]
    note = (
        "Out of proportion is by a factor of 1.5, and beyond chance. Had each group sold in "
        f"proportion, the median ratio would be {coverage.reweighted_median(grouping):.3f}, "
        f"against {coverage.study.pairs.median:.3f}."
    )
    headings = grouping.title, "Parcels", "Sold", "Share of parcels", "Share of sold", "Verdict"
    return Tabular(f"Sales and parcels {grouping.by}", headings, rows, note)
