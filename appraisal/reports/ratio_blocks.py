"""A ratio study's overall statistics, its verdict, and the warnings that go with them."""

from collections.abc import Iterator, Sequence

import numpy as np

from appraisal import formatting
from appraisal.charts.ratios import median_ratio_chart, ratio_histogram
from appraisal.ratios.chasing import ChasingTest
from appraisal.ratios.definitions import LEVEL, RANGE_NAMES, RATIO_STATISTICS
from appraisal.ratios.estimates import RatioEstimates
from appraisal.ratios.groupings import RowGrouping
from appraisal.ratios.standard import PROPERTY_CLASSES, describe_range
from appraisal.ratios.study import RatioStudy
from appraisal.ratios.time_adjustment import ratio_drift
from appraisal.ratios.verdicts import FAILS, MEETS, TOO_FEW, overall_verdict, statistic_verdict
from appraisal.reports.blocks import Block, Cell, Paragraph, ReportChart, ReportTable, Tone

_TONES: dict[str, Tone] = {MEETS: "good", FAILS: "bad", TOO_FEW: "plain"}


def estimate_cell(estimates: RatioEstimates, key: str, tone: Tone = "") -> Cell:
    point, low, high = estimates[key]
    decimals = RATIO_STATISTICS[key].decimals
    if RATIO_STATISTICS[key].kind is LEVEL and point < 0.2:  # a low level needs more decimals
        decimals += 2 if point < 0.02 else 1
    return Cell(point, decimals, (low, high), tone)


def verdict_cell(word: str, remark: str = "") -> Cell:
    return Cell(word, tone=_TONES.get(word, ""), remark=remark)


def study_findings(study: RatioStudy, tests: Sequence[ChasingTest]) -> list[Paragraph]:
    """Return the verdict, followed by every reason to doubt it."""
    warnings = list(_warnings(study))
    if signs := [test.name[0].lower() + test.name[1:] for test in tests if test.detected]:
        warnings.append(
            "There are signs of sales chasing, which would make these statistics look better than "
            f"they are: {formatting.comma_list(signs)}."
        )
    return [verdict_summary(study), *(Paragraph(text, "caution") for text in warnings)]


def verdict_summary(study: RatioStudy) -> Paragraph:
    """Say which deciding statistics fail, which meet, and which cannot be told."""
    names: dict[str, dict[str, list[str]]] = {FAILS: {}, MEETS: {}, TOO_FEW: {}}  # then by remark
    for key in study.standard.deciding_keys:
        word, remark = statistic_verdict(study.overall, key, study.standard)
        suffix = f" ({remark.lower()})" if remark and word != MEETS else ""
        name = "level" if key == "median" else RATIO_STATISTICS[key].name
        names[word].setdefault(suffix, []).append(name)
    sentences = []
    for word, opening in {FAILS: "Fails", MEETS: "Meets the range", TOO_FEW: TOO_FEW}.items():
        lists = [formatting.comma_list(group, 9) + suffix for suffix, group in names[word].items()]
        if lists:
            sentences.append(f"{opening} on {'; '.join(lists)}.")
    return Paragraph(" ".join(sentences), _TONES[study.verdict.word])


def level_warnings(study: RatioStudy, subject: str) -> Iterator[str]:
    """Warn if the level is so far off that a setting is probably wrong."""
    share = study.pairs.median / study.standard.level
    if not 0.6 < share < 1.6:
        yield (
            f"{subject} are at {share:.0%} of the required level. Check the legal assessment "
            "level, whether these are market values, and the sale dates."
        )


def _warnings(study: RatioStudy) -> Iterator[str]:
    pairs, chosen_class = study.pairs, study.standard.property_class
    yield from level_warnings(study, "The values")
    # An unrecognized class is guessed to be residential, so that guess is no evidence.
    apparent_class = study.predominant_class()
    if apparent_class and apparent_class not in ("residential", chosen_class):
        class_label = study.dictionary.label(study.characteristics["class"])
        yield (
            f"According to {class_label}, most of these sales are "
            f'"{PROPERTY_CLASSES[apparent_class]}", but the ranges are for '
            f'"{PROPERTY_CLASSES[chosen_class]}". Check the class.'
        )
    median = study.overall["median"].point
    if extreme := int(np.sum(np.abs(np.log(pairs.ratios / median)) > np.log(5))):
        yield (
            f"{formatting.pluralize(extreme, 'ratio')} {'is' if extreme == 1 else 'are'} over five "
            "times the median or under a fifth of it. Such sales are seldom qualified sales of the "
            "property as it was valued, and they distort the COD and PRD. Verify them."
        )
    untrimmed = overall_verdict(study.untrimmed, study.standard)
    if untrimmed.word == FAILS and untrimmed != study.verdict:
        yield f"Without trimming, the study fails on: {untrimmed.remark}."
    if drift := ratio_drift(pairs):
        rate, months = drift
        allows_for_time = pairs.is_time_adjusted or pairs.source.at_sale_date
        remedy = "Check the time adjustment." if allows_for_time else "Adjust the prices for time."
        yield (
            f"The ratios {'rise' if rate > 0 else 'fall'} by about {abs(rate):,.2f}% a month over "
            f"{months} months of sales. That shifts the level and inflates the COD. {remedy}"
        )


def statistics_table(study: RatioStudy, with_meanings: bool = True) -> ReportTable:
    standard = study.standard
    rows = []
    for key, statistic in RATIO_STATISTICS.items():
        decimals = estimate_cell(study.overall, key).format
        cells = [Cell(statistic.name), *Cell.several(decimals, *study.overall[key])]
        if study.without_trimming:
            cells.append(Cell(study.untrimmed[key].point, decimals))
        bounds = standard.range_for(key)
        verdict = verdict_cell(*statistic_verdict(study.overall, key, standard))
        if bounds is None and key in RANGE_NAMES:
            verdict = Cell("No range is set")
        cells += [Cell(describe_range(bounds)), verdict]
        if with_meanings:
            cells.append(Cell(statistic.meaning))
        rows.append(tuple(cells))
    confidence = standard.confidence_text
    headings = ["Statistic", "Estimate", f"{confidence} low", f"{confidence} high"]
    if study.without_trimming:
        headings.append("Untrimmed")
    headings += ["Range", "Verdict"]
    if with_meanings:
        headings.append("What it measures")
    deciding = [RATIO_STATISTICS[key].name for key in standard.deciding_keys]
    note = (
        f"{standard.describe()}. A statistic fails only if its whole interval is outside "
        f"the range. The overall verdict is based on: {formatting.comma_list(deciding, 9)}."
    )
    if study.without_trimming:
        sales = formatting.pluralize(study.untrimmed.n, "sale")
        note += f" The untrimmed figures are for {sales}, with every outlier put back."
    return ReportTable("Statistics", headings, rows, note, sortable=False)


def decile_chart(studies: dict[str, RatioStudy], deciles: RowGrouping) -> ReportChart:
    """Chart the median by value decile for each study. The last one sets the reference lines."""
    *_, last = studies.values()
    series = {name: study.by_group(deciles, ["median"]) for name, study in studies.items()}
    median, bounds = last.pairs.median, last.standard.level_range
    figure = median_ratio_chart(deciles.names, series, median, bounds)
    note = f"Medians with {last.standard.confidence_text} intervals. A decline is regressive."
    return ReportChart("Ratio by value decile", figure, note)


def summary_blocks(study: RatioStudy, with_meanings: bool = True) -> list[Block]:
    histogram = ratio_histogram(study.pairs.ratios, study.pairs.median, study.standard.level_range)
    note = "The line is the median and the band is its range. The end bars include outliers."
    return [
        statistics_table(study, with_meanings),
        ReportChart("Distribution of ratios", histogram, note),
        decile_chart({"Median": study}, study.grouping("decile")),
    ]
