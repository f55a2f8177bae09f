"""Tables and charts that compare two sets of values: their statistics, and the tax base."""

from appraisal import formatting
from appraisal.charts.ratios import tax_shift_chart
from appraisal.dictionary.definitions import DataDictionary
from appraisal.ratios.change import EstimateChange, TaxBase, TaxShift, classify_change
from appraisal.ratios.context import StudyContext
from appraisal.ratios.definitions import RATIO_STATISTICS
from appraisal.ratios.groupings import RowGrouping, group_by_level, group_by_value_decile
from appraisal.ratios.standard import describe_range
from appraisal.ratios.study import RatioStudy
from appraisal.ratios.trimming import TRIMMED
from appraisal.ratios.verdicts import statistic_verdict
from appraisal.reports.blocks import Block, Cell, Paragraph, ReportChart, ReportTable, make_row
from appraisal.reports.ratio_blocks import decile_chart, estimate_cell, level_warnings, verdict_cell

_CHANGE_CELLS = {
    EstimateChange.BETTER: Cell("Better", tone="good"),
    EstimateChange.WORSE: Cell("Worse", tone="bad"),
    EstimateChange.UNCLEAR: Cell("No clear change"),
}


def before_and_after_blocks(context: StudyContext) -> list[Block]:
    """Compare the values with the earlier ones. Without earlier values there are no blocks."""
    if not context.earlier or not context.before_and_after:
        return []
    before, after = context.before_and_after
    text = (
        f"Before: {context.earlier.name}. After: {context.values.name}. Both are tested at full "
        f"market value, on the same {formatting.pluralize(len(after.pairs), 'sale')}."
    )
    if trimmed := len(after.pairs.excluded.get(TRIMMED, ())):
        text += f" Sales trimmed from either, and so left out of both: {trimmed:,}."
    if after.pairs.source.at_sale_date and not before.pairs.is_time_adjusted:
        text += " Only the new values are as of each sale date, which favors them if prices moved."
    deciles = group_by_value_decile((before.value_proxy + after.value_proxy) / 2)
    base = context.full_tax_base or TaxBase.from_sales(before.pairs, after.pairs)
    neighborhood = after.characteristics.get("neighborhood", "")
    noun = "parcel" if context.full_tax_base else "sold parcel"
    warnings = level_warnings(before, "The earlier values")
    blocks = [
        Paragraph(text),
        *(Paragraph(warning, "caution") for warning in warnings),
        before_and_after_table(before, after),
        decile_chart({"Before": before, "After": after}, deciles),
        *_tax_base_blocks(base, after.dictionary, noun),
    ]
    return [*blocks, _neighborhood_table(before, after)] if neighborhood else blocks


def before_and_after_table(before: RatioStudy, after: RatioStudy) -> ReportTable:
    rows = []
    for key, statistic in RATIO_STATISTICS.items():
        cells = [Cell(statistic.name), Cell(describe_range(after.standard.range_for(key)))]
        for study in (before, after):
            verdict = statistic_verdict(study.overall, key, study.standard)
            cells += [estimate_cell(study.overall, key), verdict_cell(verdict.word)]
            if study.without_trimming:
                cells.insert(-1, estimate_cell(study.untrimmed, key)._replace(limits=None))
        change = classify_change(before.overall[key], after.overall[key], statistic.kind.ideal)
        rows.append(make_row(*cells, _CHANGE_CELLS[change]))
    headings = ["Statistic", "Range"]
    for side in ("Before", "After"):
        headings += [side, f"{side}, untrimmed"] if after.without_trimming else [side]
        headings.append(f"Verdict {side.lower()}")
    headings.append("Change")
    note = "A change is called better or worse only if the two confidence intervals do not overlap."
    title, keys = "Before and after", list(RATIO_STATISTICS)
    return ReportTable(title, headings, rows, note, sortable=False, statistic_keys=keys)


def _neighborhood_table(before: RatioStudy, after: RatioStudy) -> ReportTable:
    grouping, keys = after.grouping("neighborhood"), ("median", "cod")
    groups_before, groups_after = before.by_group(grouping, keys), after.by_group(grouping, keys)
    rows = []
    for name, old, new in zip(grouping.labels, groups_before, groups_after, strict=True):
        cells = [estimate_cell(estimates, key) for key in keys for estimates in (old, new)]
        rows.append(make_row(name, Cell(old.n, 0), *cells))
    headings = [grouping.title, "Sales", "Median before", "Median after", "COD before", "COD after"]
    if after.without_trimming:
        for side, study in (("before", before), ("after", after)):
            headings.append(f"COD {side}, untrimmed")
            cods = [group["cod"].point for group in study.untrimmed_by_group(grouping, ["cod"])]
            rows = [(*row, Cell(cod, 2)) for row, cod in zip(rows, cods, strict=True)]
    return ReportTable(f"Before and after {grouping.phrase}", headings, rows, statistic_keys=keys)


def _tax_base_blocks(base: TaxBase, dictionary: DataDictionary, noun: str) -> list[Block]:
    total, deciles = base.shifts()[0], base.deciles()
    note = f"This covers the {formatting.pluralize(total.parcels, noun)} with both values."
    if base.excluded_count:
        note += f" {formatting.pluralize(base.excluded_count, 'other row')} cannot be compared."
    note += (
        " The change in share is the change in tax, if the same levy is raised from these parcels "
        "at one rate, with no exemptions or caps."
    )

    def table(grouping: RowGrouping, shifts: list[TaxShift]) -> ReportTable:
        headings = [grouping.title, "Parcels", "Total before", "Total after", "Median change"]
        headings += ["Share before", "Share after", "Change in share", "Parcels paying more"]
        rows = []
        for shift in [*shifts, total]:
            totals = Cell.several("dollars", shift.total_before, shift.total_after)
            shares = Cell.several("share", shift.share_before, shift.share_after)
            cells = [Cell(shift.parcels, 0), *totals, Cell(shift.median_change, "change"), *shares]
            cells += [Cell(shift.tax_change, "change"), Cell(shift.paying_more, "share")]
            rows.append(make_row(shift.name, *cells))
        return ReportTable(f"Tax base {grouping.phrase}", headings, rows[:-1], note, rows[-1])

    shifts = base.shifts(deciles)
    figure = tax_shift_chart([shift.tax_change for shift in shifts])
    caption = f"The change in each decile's share of the total value of the {noun}s."
    blocks: list[Block] = [ReportChart("Shift in the tax base", figure, caption)]
    blocks.append(table(deciles, shifts))
    neighborhood = dictionary.roles.neighborhood
    if neighborhood and base.table.find(neighborhood):
        neighborhoods = group_by_level(base.table.column(neighborhood), dictionary)
        blocks.append(table(neighborhoods, base.shifts(neighborhoods)))
    return blocks
