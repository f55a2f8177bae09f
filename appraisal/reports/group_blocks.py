"""A ratio study by group, over time and on a map."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from appraisal.charts.ratios import (
    MAX_BOXES,
    MAX_MAP_POINTS,
    median_ratio_chart,
    ratio_boxplot,
    ratio_map,
)
from appraisal.errors import AppraisalError
from appraisal.ratios.definitions import RATIO_STATISTICS, VERTICAL_KEYS
from appraisal.ratios.estimates import RatioEstimates
from appraisal.ratios.groupings import RowGrouping
from appraisal.ratios.horizontal import (
    LEVEL_TOLERANCE,
    LIKE_PROPERTIES,
    RelativeLevel,
    kruskal_wallis,
    relative_level,
)
from appraisal.ratios.study import RatioStudy
from appraisal.ratios.verdicts import FAILS, overall_verdict, statistic_verdict
from appraisal.reports.blocks import Block, Cell, Paragraph, ReportChart, ReportTable, Row, make_row
from appraisal.reports.ratio_blocks import estimate_cell, verdict_cell

_PRINTED_KEYS = ("median", "weighted_mean", "cod", "prd", "prb", "vei")
_UNTRIMMED_KEYS = ("median", "prd", "prb", "vei")  # in the workbook; the COD is printed


def _heading(key: str) -> str:
    return RATIO_STATISTICS[key].name.removesuffix(" ratio")


def _point_cell(estimates: RatioEstimates, key: str) -> Cell:
    return estimate_cell(estimates, key)._replace(limits=None)


def group_table(study: RatioStudy, grouping: RowGrouping, codes: Sequence[int] = ()) -> ReportTable:
    """Tabulate the statistics of every group, or of only those with the `codes`."""
    # Within a narrow band of value, any vertical inequity that shows is an artifact.
    spans_values = grouping.key not in ("decile", LIKE_PROPERTIES)
    keys = [key for key in RATIO_STATISTICS if spans_values or key not in VERTICAL_KEYS]
    printed = [key for key in keys if key in _PRINTED_KEYS]
    unprinted = [key for key in keys if key not in _PRINTED_KEYS]
    standard, overall_median = study.standard, study.overall["median"].point
    deciding = standard.deciding_keys
    # Putting outliers back would make other sets of like properties, so those have no such column.
    shows_untrimmed = bool(study.without_trimming) and grouping.key != LIKE_PROPERTIES
    untrimmed_keys = [key for key in _UNTRIMMED_KEYS if key in keys]

    def group_row(
        name: str, estimates: RatioEstimates, untrimmed: RatioEstimates, is_total: bool = False
    ) -> Row:
        verdict = overall_verdict(estimates, standard, spans_values or is_total)
        has_failed = verdict.word == FAILS
        cells = [Cell(estimates.n, 0)]
        for key in printed:
            if key not in deciding:
                cells.append(estimate_cell(estimates, key)._replace(hide_limits=True))
            elif has_failed and statistic_verdict(estimates, key, standard).word == FAILS:
                cells.append(estimate_cell(estimates, key, "bad"))
            else:
                cells.append(estimate_cell(estimates, key))
            if key == "cod" and shows_untrimmed:
                cells.append(_point_cell(untrimmed, key))
        if untrimmed.n > estimates.n and not has_failed:
            other = overall_verdict(untrimmed, standard, spans_values or is_total)
            if other.word == FAILS:
                verdict = verdict._replace(remark=f"Untrimmed, it fails on {other.remark}")
        is_compared = estimates.n >= standard.min_sales and not is_total
        level = relative_level(estimates, overall_median) if is_compared else ""
        differs = level in (RelativeLevel.HIGHER, RelativeLevel.LOWER)
        cells += [Cell(level, tone="caution" if differs else ""), verdict_cell(*verdict)]
        cells += [estimate_cell(estimates, key) for key in unprinted]
        if shows_untrimmed:
            cells += [Cell(untrimmed.n, 0), *(_point_cell(untrimmed, k) for k in untrimmed_keys)]
        return make_row(name, *cells)

    names = [grouping.labels[code] for code in codes] or grouping.labels
    groups = untrimmed = study.for_groups(grouping, codes) if codes else study.by_group(grouping)
    headings = [grouping.title, "Sales", *map(_heading, printed), "Level vs. overall", "Verdict"]
    unprinted_headings = list(map(_heading, unprinted))
    if shows_untrimmed:
        untrimmed = study.untrimmed_by_group(grouping, deciding)
        untrimmed = [untrimmed[code] for code in codes] or untrimmed
        headings.insert(printed.index("cod") + 3, "COD, untrimmed")
        unprinted_headings.append("Sales, untrimmed")
        unprinted_headings += [f"{_heading(key)}, untrimmed" for key in untrimmed_keys]
    return ReportTable(
        f"Statistics {grouping.phrase}",
        headings + unprinted_headings,
        list(map(group_row, names, groups, untrimmed)),
        f"Below a statistic is its {standard.confidence_text} confidence interval. A group is "
        f"higher or lower if its median's whole interval is over {LEVEL_TOLERANCE:.0%} from the "
        "overall median.",
        total=group_row("All sales", study.overall, study.untrimmed, is_total=True),
        printed_columns=len(headings),
        grouping_key=grouping.key,
        group_codes=codes,
        statistic_keys=printed,
    )


def grouping_blocks(study: RatioStudy, key: str) -> list[Block]:
    """Return a box plot, if there are several groups, and then their table."""
    grouping = study.grouping(key)
    table = group_table(study, grouping)
    h, p = kruskal_wallis(study, grouping)
    if not np.isnan(h):
        result = "differ significantly" if p < 0.05 else "do not differ significantly"
        test = f"The groups' levels {result} (Kruskal-Wallis H {h:,.1f}, p {Cell(p, 'p').text})."
        table = replace(table, note=f"{test} {table.note}")
    if len(grouping.names) == 1:
        return [table]
    pairs = study.pairs
    figure = ratio_boxplot(pairs.ratios, grouping, pairs.median, study.standard.level_range)
    note = "Each box holds the middle half of the ratios. Outliers are not drawn."
    if len(grouping.names) > MAX_BOXES:
        note += f" These are the {MAX_BOXES} groups with the most sales."
    return [ReportChart(f"Ratios {grouping.phrase}", figure, note, "wide"), table]


def time_block(study: RatioStudy) -> Block:
    if study.period is None:
        return Paragraph("A chart over time needs sale dates in more than one month.", "plain")
    periods, standard = study.grouping(study.period), study.standard
    names = periods.names[: periods.nonblank_count]
    groups = study.by_group(periods, ["median"])[: periods.nonblank_count]
    series, median = {"Median": groups}, study.pairs.median
    figure = median_ratio_chart(names, series, median, standard.level_range, periods.title)
    note = f"Medians with {standard.confidence_text} intervals. Empty periods are not shown."
    if undated := len(study.pairs) - sum(group.n for group in groups):
        note += f" Sales with no date: {undated:,}."
    return ReportChart("Ratio over time", figure, note, "wide")


def map_block(study: RatioStudy) -> Block:
    pairs, table, roles = study.pairs, study.pairs.sales.table, study.dictionary.roles
    no_map = Paragraph("A map needs the latitude and longitude, or x and y, of the sales.", "plain")
    try:
        x = table.column(roles.longitude).numbers()
        y = table.column(roles.latitude).numbers()
    except AppraisalError:
        return no_map
    located = np.flatnonzero(~np.isnan(x + y) & ((x != 0) | (y != 0)))
    if not len(located):
        return no_map
    deviations = 100 * (pairs.ratios[located] / pairs.median - 1)
    figure = ratio_map(deviations, x[located], y[located], pairs.sales.parcel_ids.take(located))
    mark = "square is the median of its sales" if len(located) > MAX_MAP_POINTS else "dot is a sale"
    note = f"Each {mark}. Orange is above the median ratio, and blue is below it."
    if unlocated := len(pairs) - len(located):
        note += f" Sales with no location: {unlocated:,}."
    return ReportChart("Over- and under-valuation", figure, note, "large")
