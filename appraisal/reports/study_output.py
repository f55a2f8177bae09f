"""A ratio study as the `ratio` command prints it: JSON data, or text and tables."""

from collections.abc import Iterator
from typing import Any

from appraisal.ratios.context import StudyContext
from appraisal.ratios.definitions import RATIO_STATISTICS
from appraisal.ratios.estimates import RatioEstimates
from appraisal.ratios.groupings import RowGrouping
from appraisal.ratios.standard import RatioStandard
from appraisal.ratios.verdicts import NO_RANGE, overall_verdict, statistic_verdict
from appraisal.reports.blocks import ReportTable
from appraisal.reports.change_blocks import before_and_after_table
from appraisal.reports.group_blocks import group_table
from appraisal.reports.ratio_blocks import statistics_table
from appraisal.serialization import to_plain


def study_tables(context: StudyContext, grouping: RowGrouping | None) -> Iterator[ReportTable]:
    yield statistics_table(context.study, with_meanings=False)
    if grouping:
        yield group_table(context.study, grouping)
    if context.before_and_after:
        yield before_and_after_table(*context.before_and_after)


def study_json(context: StudyContext, grouping: RowGrouping | None) -> dict[str, Any]:
    """Return the study under the JSON keys that docs/ratios.md lists."""
    study = context.study
    groups = []
    if grouping:
        for name, estimates in zip(grouping.names, study.by_group(grouping), strict=True):
            groups.append({"group": name} | _estimates_json(estimates, study.standard))
    before, after = context.before_and_after or (None, None)
    return _estimates_json(study.overall, study.standard) | {
        "groups": groups,
        "omissions": to_plain(study.pairs.sales.omissions),
        "chasing": to_plain(context.chasing_tests),
        "disclosure": study.disclosure(),
        "untrimmed": _estimates_json(study.untrimmed, study.standard) if study.trim else None,
        "before": _estimates_json(before.overall, before.standard) if before else None,
        "after": _estimates_json(after.overall, after.standard) if after else None,
    }


def _estimates_json(estimates: RatioEstimates, standard: RatioStandard) -> dict[str, Any]:
    words = {key: statistic_verdict(estimates, key, standard).word for key in RATIO_STATISTICS}
    return {
        "n": estimates.n,
        **{key: estimates[key].point for key in RATIO_STATISTICS},
        "intervals": {key: (estimates[key].low, estimates[key].high) for key in RATIO_STATISTICS},
        "verdicts": {key: word.lower() for key, word in words.items() if word != NO_RANGE},
        "verdict": overall_verdict(estimates, standard).word.lower(),
    }
