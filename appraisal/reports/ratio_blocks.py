"""A ratio study's main tables and charts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from appraisal import wording
from appraisal.charts import ratios as charts
from appraisal.errors import AppraisalError
from appraisal.ratios import horizontal
from appraisal.ratios.chasing import Sign
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.listing import REASON, Listing
from appraisal.ratios.measures import Figures
from appraisal.ratios.ranges import (
    FAILS,
    MEASURES,
    MEETS,
    TOO_FEW,
    VERTICAL,
    Verdict,
    overall_verdict,
    range_in_words,
    verdict,
)
from appraisal.ratios.study import Study
from appraisal.ratios.timing import drift
from appraisal.reports.document import Block, Cell, Chart, Form, Row, Tabular, Text, Tone, row
from appraisal.sales.selection import Omission
from appraisal.tables.groups import BLANK_GROUP

TONES: dict[str, Tone] = {MEETS: "good", FAILS: "bad", TOO_FEW: "plain", "": ""}
_PRINTED = ("median", "weighted_mean", "cod", "prd", "prb", "vei")
_LISTED: dict[str, Form] = {
    "Row": "id",
    "Price": "dollars",
    "Adjusted price": "dollars",
    "Value": "dollars",
    "Ratio": 3,
}


def confidence(study: Study) -> str:
    return f"{wording.figure(100 * study.office.confidence)}%"


def level_range(study: Study) -> tuple[float, float]:
    return study.standard.range_for("median") or (study.standard.level,) * 2


def places(key: str, figure: float) -> int:
    """A level of 10% or less takes more decimals to say as much."""
    small = (figure < 0.2) + (figure < 0.02) if MEASURES[key].range == "level" else 0
    return MEASURES[key].places + small


def estimate(figures: Figures, key: str, tone: Tone = "") -> Cell:
    figure, low, high = figures[key]
    return Cell(figure, places(key, figure), (low, high), tone)


def judged(found: Verdict) -> Cell:
    return Cell(found.word, tone=TONES[found.word], remark=found.remark)


def headline(study: Study) -> Text:
    """The verdicts, in a sentence or three."""
    found = {key: verdict(study.overall, key, study.standard) for key in study.standard.decisive}

    def named(keys: Sequence[str]) -> str:
        return wording.listing(["level" if k == "median" else MEASURES[k].name for k in keys], 9)

    faults: dict[str, list[str]] = {}
    for key, (word, remark) in found.items():
        if word == FAILS:
            faults.setdefault(remark.lower(), []).append(key)
    failed = "; ".join(f"{named(keys)} ({fault})" for fault, keys in faults.items())
    met, unsure = (named([k for k in found if found[k].word == word]) for word in (MEETS, TOO_FEW))
    parts = (("Fails on", failed), ("Meets the range on", met), (f"{TOO_FEW} on", unsure))
    text = " ".join(f"{lead} {names}." for lead, names in parts if names)
    return Text(text, TONES[study.verdict.word])


def off_level(study: Study, values: str) -> Iterator[Text]:
    if not 0.6 < (found := study.pairs.median / study.standard.level) < 1.6:
        yield Text(
            f"{values} are at {found:.0%} of the level that they are judged against. Check the "
            "legal assessment level, whether they are market values, and the sales' dates.",
            "doubt",
        )


def cautions(study: Study) -> Iterator[Text]:
    """What would make the figures mislead."""
    pairs, median = study.pairs, study.overall["median"].figure
    yield from off_level(study, "The values")
    wild = int(np.sum(np.abs(np.log(pairs.ratios / median)) > np.log(5)))
    if wild:
        yield Text(
            f"{wording.count(wild, 'ratio')} {'is' if wild == 1 else 'are'} over five times the "
            "median or under a fifth of it. Such sales are seldom market sales of the property as "
            "it was valued, and they weigh heavily on the COD and PRD. Check them.",
            "doubt",
        )
    whole = overall_verdict(study.untrimmed, study.standard)
    if whole.word == FAILS and whole != study.verdict:
        yield Text(f"Without trimming, it fails on: {whole.remark}.", "doubt")
    if found := drift(pairs):
        timed = pairs.adjusted or pairs.source.at_sale_date
        remedy = "Check how time is allowed for." if timed else "Adjust the prices for time."
        yield Text(f"{found.describe()} {remedy}", "doubt")


def statistics_table(study: Study, meanings: bool = True) -> Tabular:
    def line(key: str) -> Row:
        measure, found = MEASURES[key], verdict(study.overall, key, study.standard)
        digits = places(key, study.overall[key].figure)
        unjudged = Cell("No range is set" if measure.range else "")
        return row(
            measure.name,
            *(Cell(number, digits) for number in study.overall[key]),
            *[Cell(study.untrimmed[key].figure, digits)] * bool(study.trim),
            range_in_words(study.standard.range_for(key)),
            judged(found) if found.word else unjudged,
            *[measure.meaning] * meanings,
        )

    limits = [f"{confidence(study)} {side}" for side in ("low", "high")]
    headings = [
        "Statistic",
        "Figure",
        *limits,
        *["Untrimmed"] * bool(study.trim),
        "Range",
        "Verdict",
    ]
    note = (
        f"{study.standard.describe()}. A statistic fails only when its whole interval is outside "
        "the range. The means, COV, MKI and KI do not count in the overall verdict"
        + (", except where the office set the range." if study.office.own else ".")
    )
    headings += ["What it measures"] * meanings
    return Tabular("Statistics", tuple(headings), list(map(line, MEASURES)), note, sortable=False)


def decile_chart(studies: dict[str, Study], deciles: Grouping) -> Chart:
    last = list(studies.values())[-1]
    series = {name: [g for _, g in each.by(deciles, ["median"])] for name, each in studies.items()}
    figure = charts.median_chart(
        "Value decile, from the cheapest",
        deciles.names,
        series,
        last.pairs.median,
        level_range(last),
        numbered(deciles),
    )
    note = f"Medians with {confidence(last)} intervals. A fall to the right is regressive."
    return Chart("Ratio by value decile", figure, note)


def numbered(grouping: Grouping) -> list[str]:
    return [str(at + 1) for at in range(len(grouping.names))]


def findings(study: Study, signs: Sequence[Sign]) -> list[Text]:
    """The verdicts are never given without the reasons to doubt them."""
    found = [sign.test.lower().replace("cod", "COD") for sign in signs if sign.found]
    chased = (
        "There are signs of sales chasing, which would flatter these figures: "
        f"{wording.listing(found)}."
    )
    return [headline(study), *cautions(study), *[Text(chased, "doubt")] * bool(found)]


def summary(study: Study, meanings: bool = True) -> list[Block]:
    histogram = charts.ratio_histogram(study.pairs.ratios, study.pairs.median, level_range(study))
    note = "The line is the median and the band is its range. The end bars gather all beyond them."
    return [
        statistics_table(study, meanings),
        Chart("The ratios", histogram, note),
        decile_chart({"Median": study}, study.grouping("decile")),
    ]


def waterfall(
    omissions: Sequence[Omission], kept: int, last: str, remarks: dict[str, str] | None = None
) -> list[Row]:
    left = kept + sum(omission.count for omission in omissions)
    rows = [row("Rows in the file", Cell("", 0), Cell(left, 0))]
    for each in omissions:
        left -= each.count
        reason = Cell(f"Left out: {each.reason}", remark=(remarks or {}).get(each.reason, ""))
        rows.append(row(reason, Cell(each.count, 0), Cell(left, 0)))
    return [*rows, row(last, Cell("", 0), Cell(kept, 0))]


def accounting(study: Study, remarks: dict[str, str] | None = None) -> Tabular:
    *rows, total = waterfall(
        study.pairs.sales.omissions, len(study.pairs), "Sales studied", remarks
    )
    return Tabular(
        "Every row of the file", ("Step", "Rows", "Remaining"), rows, total=total, sortable=False
    )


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
        f"Under a figure is its {confidence(study)} interval. A group is higher or lower than all "
        f"if its median's whole interval is over {horizontal.TOLERANCE:.0%} from theirs.",
        line("All sales", study.overall, whole=True),
        len(printed) + 4,
        grouping=key,
        places=only,
    )


def breakdown(study: Study, key: str, charted: bool = True) -> list[Block]:
    grouping = study.grouping(key)
    table, (h, p) = group_table(study, grouping, key), horizontal.kruskal_wallis(study, grouping)
    if not np.isnan(h):
        test = (
            f"The groups' levels differ {'by more' if p < 0.05 else 'no more'} than chance would "
            f"explain (Kruskal-Wallis H {h:,.1f}, p {Cell(p, 'p').text})."
        )
        table = replace(table, note=f"{test} {table.note}")
    blocks: list[Block] = [table]
    if charted and len(grouping.names) > 1:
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
    note = f"Medians with {confidence(study)} intervals. Periods with no sale are not shown."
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


def sales_table(title: str, listing: Listing, names: Sequence[str]) -> Tabular:
    columns = [listing.column(name).to_pylist() for name in names]
    forms = [_LISTED.get(name, "text") for name in names]
    rows = [tuple(map(Cell, values, forms)) for values in zip(*columns, strict=True)]
    return Tabular(title, tuple(names), rows, printed_rows=40 if REASON in names else 400)
