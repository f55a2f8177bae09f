"""A ratio study's overall figures and verdicts."""

from collections.abc import Iterator, Sequence

import numpy as np

from appraisal import formatting
from appraisal.charts import ratios as charts
from appraisal.ratios.chasing import Sign
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.measures import Figures
from appraisal.ratios.ranges import (
    CLASSES,
    FAILS,
    LEVEL,
    MEASURES,
    MEETS,
    RANGE_OF,
    TOO_FEW,
    Standard,
    Verdict,
    overall_verdict,
    range_in_words,
    verdict,
)
from appraisal.ratios.study import Study
from appraisal.ratios.timing import drift
from appraisal.reports.document import Block, Cell, Chart, Row, Tabular, Text, Tone, row

TONES: dict[str, Tone] = {MEETS: "good", FAILS: "bad", TOO_FEW: "plain", "": ""}


def confidence(standard: Standard) -> str:
    return f"{formatting.quantity(100 * standard.confidence)}%"


def level_range(study: Study) -> tuple[float, float]:
    return study.standard.range_for("median") or (study.standard.level,) * 2


def places(key: str, figure: float) -> int:
    """A level of 10% or less takes more decimals to say as much."""
    small = (figure < 0.2) + (figure < 0.02) if MEASURES[key].family is LEVEL else 0
    return MEASURES[key].places + small


def estimate(figures: Figures, key: str, tone: Tone = "") -> Cell:
    figure, low, high = figures[key]
    return Cell(figure, places(key, figure), (low, high), tone)


def judged(found: Verdict) -> Cell:
    return Cell(found.word, tone=TONES[found.word], remark=found.remark)


def headline(study: Study) -> Text:
    """The verdicts, in a sentence or three."""
    found = {key: verdict(study.overall, key, study.standard) for key in study.standard.decisive}

    def named(word: str) -> str:
        """The statistics with that verdict, gathered by the remark on them."""
        names: dict[str, list[str]] = {}
        for key in (key for key in found if found[key].word == word):
            remark = found[key].remark.lower() * (word != MEETS)
            names.setdefault(remark, []).append("level" if key == "median" else MEASURES[key].name)
        return "; ".join(
            formatting.comma_list(alike, 9) + f" ({remark})" * bool(remark)
            for remark, alike in names.items()
        )

    leads = {FAILS: "Fails on", MEETS: "Meets the range on", TOO_FEW: f"{TOO_FEW} on"}
    text = " ".join(f"{lead} {names}." for word, lead in leads.items() if (names := named(word)))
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
    # Words that name no class count as residential, so they are no evidence for it.
    seeming = study.apparent_class() or "residential"
    if seeming not in ("residential", study.office.property_class):
        yield Text(
            f'By {study.traits["class"]}, most of these sales are "{CLASSES[seeming]}", '
            f'but the ranges are for "{CLASSES[study.office.property_class]}". Check the class.',
            "doubt",
        )
    wild = int(np.sum(np.abs(np.log(pairs.ratios / median)) > np.log(5)))
    if wild:
        yield Text(
            f"{formatting.pluralize(wild, 'ratio')} {'is' if wild == 1 else 'are'} over five times the "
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
        unjudged = Cell("No range is set" if key in RANGE_OF else "")
        return row(
            measure.name,
            *(Cell(number, digits) for number in study.overall[key]),
            *[Cell(study.untrimmed[key].figure, digits)] * bool(study.trim),
            range_in_words(study.standard.range_for(key)),
            judged(found) if found.word else unjudged,
            *[measure.meaning] * meanings,
        )

    limits = [f"{confidence(study.office)} {side}" for side in ("low", "high")]
    headings = [
        "Statistic",
        "Figure",
        *limits,
        *["Untrimmed"] * bool(study.trim),
        "Range",
        "Verdict",
    ]
    decisive = [MEASURES[key].name for key in study.standard.decisive]
    note = (
        f"{study.standard.describe()}. A statistic fails only when its whole interval is outside "
        f"the range. The overall verdict rests on: {formatting.comma_list(decisive, len(decisive))}."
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
    note = f"Medians with {confidence(last.office)} intervals. A fall to the right is regressive."
    return Chart("Ratio by value decile", figure, note)


def numbered(grouping: Grouping) -> list[str]:
    return [str(at + 1) for at in range(len(grouping.names))]


def findings(study: Study, signs: Sequence[Sign]) -> list[Text]:
    """The verdicts are never given without the reasons to doubt them."""
    found = [sign.test.lower().replace("cod", "COD") for sign in signs if sign.found]
    chased = (
        "There are signs of sales chasing, which would flatter these figures: "
        f"{formatting.comma_list(found)}."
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
