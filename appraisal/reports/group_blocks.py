"""A ratio study by group, by time and by place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from appraisal.charts import ratios as charts
from appraisal.errors import AppraisalError
from appraisal.ratios import horizontal
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.measures import Figures
from appraisal.ratios.ranges import (
    FAILS,
    MEASURES,
    VERTICAL,
    overall_verdict,
    verdict,
)
from appraisal.ratios.study import Study
from appraisal.reports.document import Block, Cell, Chart, Row, Tabular, Text, row
from appraisal.reports.ratio_blocks import confidence, estimate, judged, level_range
from appraisal.tables.groups import BLANK_GROUP

_PRINTED = ("median", "weighted_mean", "cod", "prd", "prb", "vei")


def group_table(
    study: Study, grouping: Grouping, key: str = "", only: Sequence[int] = ()
) -> Tabular:
    # Within a narrow band of value there is no room for a tilt, and any that shows is an artefact.
    wide = key not in ("decile", "like")
    printed = [each for each in _PRINTED if wide or each not in VERTICAL]
    others = [each for each in MEASURES if each not in _PRINTED and (wide or each not in VERTICAL)]
    standard, median = study.standard, study.overall["median"].figure

    def line(name: str, figures: Figures, whole: bool = False) -> Row:
        found = overall_verdict(figures, standard, wide or whole)

        def cell(key: str) -> Cell:
            if key not in standard.decisive:
                return estimate(figures, key)._replace(brief=True)
            failed = found.word == FAILS and verdict(figures, key, standard).word == FAILS
            return estimate(figures, key, "bad" if failed else "")

        compared = figures.n >= standard.fewest and not whole
        place = horizontal.apart(figures, median) if compared else ""
        return row(
            name,
            Cell(figures.n, 0),
            *map(cell, printed),
            Cell(place, tone="doubt" if place in ("Higher", "Lower") else ""),
            judged(found),
            *(estimate(figures, each) for each in others),
        )

    first, rest = (
        [MEASURES[k].name.removesuffix(" ratio") for k in keys] for keys in (printed, others)
    )
    return Tabular(
        f"Statistics {grouping.by}",
        (grouping.title, "Sales", *first, "Against all", "Verdict", *rest),
        [line(*group) for group in (study.some(grouping, only) if only else study.by(grouping))],
        f"Under a figure is its {confidence(study.office)} interval. A group is higher or lower "
        f"than all if its median's whole interval is over {horizontal.TOLERANCE:.0%} from theirs.",
        line("All sales", study.overall, whole=True),
        len(printed) + 4,
        grouping=key,
        places=only,
    )


def breakdown(study: Study, key: str) -> list[Block]:
    grouping = study.grouping(key)
    table, (h, p) = group_table(study, grouping, key), horizontal.kruskal_wallis(study, grouping)
    if not np.isnan(h):
        test = (
            f"The groups' levels differ {'by more' if p < 0.05 else 'no more'} than chance would "
            f"explain (Kruskal-Wallis H {h:,.1f}, p {Cell(p, 'p').text})."
        )
        table = replace(table, note=f"{test} {table.note}")
    blocks: list[Block] = [table]
    if len(grouping.names) > 1:
        figure = charts.ratio_boxes(
            study.pairs.ratios, grouping, study.pairs.median, level_range(study)
        )
        note = (
            "Each box holds the middle half of the ratios. Outliers are beyond the whiskers, "
            "and not drawn."
        )
        if len(grouping.names) > charts.MOST_BOXES:
            note += f" These are the {charts.MOST_BOXES} groups with the most sales."
        blocks.insert(0, Chart(f"Ratios {grouping.by}", figure, note, "wide"))
    return blocks


def over_time(study: Study) -> list[Block]:
    if study.period is None:
        return [Text("A chart over time needs sale dates in more than one month.", "plain")]
    periods = study.grouping(study.period)
    dated = [group for group in study.by(periods, ["median"]) if group[0] != BLANK_GROUP]
    names, groups = zip(*dated, strict=True)
    figure = charts.median_chart(
        periods.title, names, {"Median": groups}, study.pairs.median, level_range(study)
    )
    note = f"Medians with {confidence(study.office)} intervals. Periods with no sale are not shown."
    if undated := len(study.pairs) - sum(group.n for group in groups):
        note += f" Sales with no date: {undated:,}."
    return [Chart("Ratio over time", figure, note, "wide")]


def on_the_map(study: Study) -> list[Block]:
    pairs, roles = study.pairs, study.roles
    lacking = [Text("A map needs the latitude and longitude, or x and y, of the sales.", "plain")]
    try:
        east, north = (pairs.table.column(n).numbers() for n in (roles.longitude, roles.latitude))
    except AppraisalError:
        return [*lacking]
    placed = np.flatnonzero(~np.isnan(east + north) & ((east != 0) | (north != 0)))
    if not len(placed):
        return [*lacking]
    gaps = 100 * (pairs.ratios[placed] / pairs.median - 1)
    figure = charts.ratio_map(gaps, east[placed], north[placed], pairs.sales.labels.take(placed))
    mark = (
        "square is the median of its sales"
        if len(placed) > charts.MOST_ON_A_MAP
        else "dot is a sale"
    )
    note = f"Each {mark}. Orange is valued above the median ratio, and blue below it."
    if unplaced := len(pairs) - len(placed):
        note += f" Sales with no location: {unplaced:,}."
    return [Chart("Over- and under-valuation", figure, note, "large")]
