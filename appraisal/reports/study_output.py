"""A ratio study as the `ratio` command prints it: JSON data, or text and tables."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from appraisal.ratios.context import StudyContext
from appraisal.ratios.definitions import RATIO_STATISTICS
from appraisal.ratios.estimates import RatioEstimates
from appraisal.ratios.groupings import RowGrouping
from appraisal.ratios.standard import RatioStandard
from appraisal.ratios.study import RatioStudy
from appraisal.ratios.verdicts import NO_RANGE, overall_verdict, statistic_verdict
from appraisal.reports.blocks import ReportTable
from appraisal.reports.change_blocks import before_and_after_table
from appraisal.reports.group_blocks import group_table
from appraisal.reports.ratio_blocks import statistics_table
from appraisal.serialization import stored_fields

_MAX_ROWS = 20  # as for the omissions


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
        estimates = study.by_group(grouping)
        untrimmed = study.untrimmed_by_group(grouping) if study.without_trimming else None
        for code, name in enumerate(grouping.names):
            figures = _estimates_json(estimates[code], study.standard)
            other = _estimates_json(untrimmed[code], study.standard) if untrimmed else None
            groups.append({"group": name} | figures | {"untrimmed": other})
    before, after = context.before_and_after or (None, None)
    row_numbers = study.pairs.sales.transfers.table.row_numbers
    doubtful = [
        {"reason": text, "count": len(rows), "first_rows": row_numbers[rows[:_MAX_ROWS]].tolist()}
        for text, rows in study.doubtful.items()
    ]
    return _overall_json(study) | {
        "groups": groups,
        "omissions": list(map(stored_fields, study.omissions)),
        "chasing": list(map(stored_fields, context.chasing_tests)),
        "disclosure": study.disclosure(),
        "doubtful": doubtful,
        "without_doubtful": asdict(study.without_doubtful) if study.without_doubtful else None,
        "before": _overall_json(before) if before else None,
        "after": _overall_json(after) if after else None,
    }


def _overall_json(study: RatioStudy) -> dict[str, Any]:
    untrimmed = _estimates_json(study.untrimmed, study.standard) if study.without_trimming else None
    return _estimates_json(study.overall, study.standard) | {"untrimmed": untrimmed}


def _estimates_json(estimates: RatioEstimates, standard: RatioStandard) -> dict[str, Any]:
    words = {key: statistic_verdict(estimates, key, standard).word for key in RATIO_STATISTICS}
    return {
        "n": estimates.n,
        **{key: estimates[key].point for key in RATIO_STATISTICS},
        "intervals": {key: (estimates[key].low, estimates[key].high) for key in RATIO_STATISTICS},
        "verdicts": {key: word.lower() for key, word in words.items() if word != NO_RANGE},
        "verdict": overall_verdict(estimates, standard).word.lower(),
    }
