"""Tables for like properties, sales chasing, and the representativeness of the sales."""

from collections.abc import Sequence
from dataclasses import replace

from appraisal import formatting
from appraisal.dictionary.definitions import DataDictionary
from appraisal.preparation.representation import Representation
from appraisal.ratios.chasing import ChasingTest
from appraisal.ratios.context import StudyContext
from appraisal.ratios.horizontal import group_like_properties, within_set_dispersion
from appraisal.ratios.representativeness import MAX_SHARE_RATIO, GroupShare, Representativeness
from appraisal.ratios.study import RatioStudy
from appraisal.ratios.verdicts import FAILS, statistic_verdict
from appraisal.reports.blocks import Block, Cell, Paragraph, ReportTable, Row, make_row
from appraisal.reports.group_blocks import group_table

_MAX_SETS = 500
_CHASING_RESULTS = {
    True: Cell("Found", tone="bad"),
    False: Cell("Not found", tone="good"),
    None: Cell("Not tested", tone="plain"),
}


def like_property_blocks(study: RatioStudy, columns: Sequence[str]) -> list[Block]:
    """Summarize the dispersion within sets of like properties, and list the worst sets."""
    sets = group_like_properties(study, columns)
    count, min_sales = sets.nonblank_count, study.standard.min_sales
    alike = formatting.comma_list(list(map(study.dictionary.label, columns)), 9) or "value decile"
    if count == 0:
        text = f"No {min_sales} sales are alike in {alike}. Use fewer columns."
        return [Paragraph(text, "plain")]
    dispersion = within_set_dispersion(study, sets)
    groups = study.by_group(sets, ["cod"])[:count]
    failing = sum(statistic_verdict(group, "cod", study.standard).word == FAILS for group in groups)
    worst = sorted(range(count), key=lambda code: -groups[code]["cod"].low)[:_MAX_SETS]
    table = group_table(study, sets, worst)
    note = "The least uniform sets come first, by the COD's lower confidence limit. "
    if count > _MAX_SETS:
        note += f"The first {_MAX_SETS:,} are listed. "
    note += table.note
    table = replace(table, title="Sets of like properties", note=note, total=None, printed_rows=15)
    text = (
        f"{dispersion.sales:,} of the {len(study.pairs):,} sales fall in "
        f"{formatting.pluralize(count, 'set')} of {min_sales} or more that are alike in {alike}. "
        f"Two sales in one set differ in their ratios by {dispersion.mean_difference:.1f}% on "
        f"average. The COD within sets is {dispersion.cod:.2f}, compared with "
        f"{study.overall['cod'].point:.2f} overall. Sets that fail on COD: {failing:,}."
    )
    if untrimmed := study.without_trimming:
        untrimmed_sets = group_like_properties(untrimmed, columns)
        if untrimmed_sets.nonblank_count:
            cod = within_set_dispersion(untrimmed, untrimmed_sets).cod
            text += f" Untrimmed, the COD within sets is {cod:.2f}."
    return [Paragraph(text, "caution" if failing else "plain"), table]


def chasing_blocks(tests: Sequence[ChasingTest]) -> list[Block]:
    results = [test.detected for test in tests if test.detected is not None]
    tests_run = formatting.pluralize(len(results), "test")
    if any(results):
        summary = Paragraph(
            f"Signs of sales chasing: {sum(results)} of the {tests_run} run. If sold parcels were "
            "valued from their own prices, this study overstates the accuracy of the other values. "
            "A sign is not proof: renovations or very similar properties can cause it too.",
            "bad",
        )
    elif results:
        summary = Paragraph(f"No sign of sales chasing in the {tests_run} run.", "good")
    else:
        summary = Paragraph("There are too few sales to test for sales chasing.", "plain")
    rows = [
        make_row(Cell(test.name, remark=test.rule), _CHASING_RESULTS[test.detected], test.evidence)
        for test in tests
    ]
    headings = ("Sign", "Verdict", "Evidence")
    note = "These tests ignore the study's own trimming."
    return [summary, ReportTable("Tests for sales chasing", headings, rows, note, sortable=False)]


def representativeness_blocks(context: StudyContext) -> list[Block]:
    """Compare the sold parcels with all parcels, by column, by neighborhood and by value."""
    match = context.parcel_match
    if match is None:
        return [Paragraph("Comparing the sales with all parcels needs a parcels file.", "plain")]
    pairs, name = context.study.pairs, match.population.name
    comparison = Representativeness(context.study, match)
    parcels, sold = len(comparison.parcels), len(comparison.sold_rows)
    if not sold:
        text = f"No sale's parcel is in {name}. Check the parcel id of each file."
        return [Paragraph(text, "caution")]
    text = f"The sales cover {sold:,} of the {formatting.pluralize(parcels, 'parcel')} in {name}"
    text += f" ({sold / parcels:.1%})."
    if unmatched := int((match.rows[pairs.sales.positions] < 0).sum()):
        text += f" Sales with no matching parcel: {unmatched:,}."
    columns = comparison.compare_columns()
    warnings = []
    dictionary = match.population.dictionary
    tables = [_column_table(columns, dictionary)] if columns else []
    if differing := [_label(result.column, dictionary) for result in columns if result.is_notable]:
        warnings.append(f"Sold parcels differ from the rest in {formatting.comma_list(differing)}.")
    for grouping in comparison.groupings():
        shares, reweighted = comparison.shares(grouping), comparison.reweighted_median(grouping)
        note = (
            f"A group is out of proportion if its shares differ significantly, by a factor of "
            f"{MAX_SHARE_RATIO} or more. If every group had sold in proportion, the median ratio "
            f"would be {reweighted:.3f} instead of {pairs.median:.3f}."
        )
        headings = grouping.title, "Parcels", "Sold", "Share of parcels", "Share of sold", "Verdict"
        rows = [_share_row(share) for share in shares]
        tables.append(ReportTable(f"Sales and parcels {grouping.phrase}", headings, rows, note))
        if skewed := [share for share in shares[: grouping.nonblank_count] if share.is_skewed]:
            warnings.append(
                f"Groups {grouping.phrase} that are out of proportion or have no sales: "
                f"{len(skewed):,}, with {sum(s.parcel_share for s in skewed):.1%} of the parcels."
            )
    conclusion = " ".join(warnings) or "Sold parcels are similar to the rest in every comparison."
    return [Paragraph(f"{text} {conclusion}", "caution" if warnings else "good"), *tables]


def _label(name: str, dictionary: DataDictionary) -> str:
    """A roll's own columns have no definition, and need none."""
    return dictionary.label_with_unit(name) if name in dictionary else name


def _column_table(comparisons: Sequence[Representation], dictionary: DataDictionary) -> ReportTable:
    rows = []
    for result in comparisons:
        verdict = Cell("Differs", tone="caution") if result.is_notable else Cell("Similar")
        summaries = result.sales_summary, result.parcels_summary
        numbers = Cell(result.gap, "share"), Cell(result.uncovered_parcels, 0)
        rows.append(make_row(_label(result.column, dictionary), *summaries, *numbers, verdict))
    headings = ("Column", "Sold", "All parcels", "Gap", "Parcels unlike any sold", "Verdict")
    note = "The gap is the largest difference between the two distributions, as a percentage."
    return ReportTable("Sold parcels and all parcels", headings, rows, note)


def _share_row(share: GroupShare) -> Row:
    counts = Cell.several(0, share.parcels, share.sold)
    shares = Cell.several("share", share.parcel_share, share.sold_share)
    verdict = Cell(share.proportionality, tone="caution" if share.is_skewed else "")
    return make_row(share.name, *counts, *shares, verdict)
