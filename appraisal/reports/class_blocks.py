"""The tables that summarize several property classes. No figure in them pools unlike classes."""

from collections.abc import Sequence
from dataclasses import dataclass

from appraisal import formatting
from appraisal.ratios.class_results import ClassResult
from appraisal.ratios.standard import PROPERTY_CLASSES, describe_range
from appraisal.ratios.statistics import RatioStatistics
from appraisal.ratios.verdicts import FAILS, MEETS, NOT_STUDIED, TOO_FEW, statistic_verdict
from appraisal.reports.blocks import Block, Cell, Paragraph, ReportTable, Tone, make_row
from appraisal.reports.ratio_blocks import estimate_cell, verdict_cell

_KEYS = {"median": "Level", "cod": "COD", "prd": "PRD", "prb": "PRB"}
_OPENINGS: dict[str, tuple[str, Tone]] = {
    FAILS: ("Fails its ranges", "bad"),
    MEETS: ("Meets its ranges", "good"),
    TOO_FEW: (TOO_FEW, "plain"),
    NOT_STUDIED: (NOT_STUDIED, "caution"),
}


@dataclass(frozen=True, kw_only=True)
class ClassRecord:
    """One class's values, and the result of their study."""

    name: str
    result: ClassResult
    approach: str = ""  # empty for values that were uploaded
    reason: str = ""
    held_out: RatioStatistics | None = None  # of its model


def class_ratio_table(classes: Sequence[ClassRecord]) -> ReportTable:
    rows = []
    for record in classes:
        result, standard = record.result, record.result.standard
        ranges = PROPERTY_CLASSES[standard.property_class]
        rows.append(
            make_row(
                Cell(record.name, remark=record.approach),
                Cell(result.sale_count, 0),
                *(_statistic_cell(result, key) for key in _KEYS),
                Cell(describe_range(standard.range_for("cod")), remark=ranges),
                verdict_cell(*result.verdict),
                _test_cell(record),
            )
        )
    headings = ("Class", "Sales", *_KEYS.values(), "COD range", "Verdict", "Tested")
    note = (
        "Each class is tested on its own sales, with its own time adjustment and ranges. The level "
        "is the median ratio. A statistic fails only if its whole interval is outside the range."
    )
    if any(record.result.in_sample for record in classes):
        note += " In sample, the model was fitted to these sales, so held-out figures are fairer."
    return ReportTable("Ratios by class", headings, rows, note, sortable=False)


def _statistic_cell(result: ClassResult, key: str) -> Cell:
    estimates = result.estimates
    if estimates is None or (estimates.n < 2 and key != "median"):  # one ratio has no spread
        return Cell(None, 0)
    fails = statistic_verdict(estimates, key, result.standard).word == FAILS
    return estimate_cell(estimates, key, "bad" if fails else "")


def _test_cell(record: ClassRecord) -> Cell:
    """Say what the figures should be read with: the model's own sales, or unadjusted prices."""
    result, held_out = record.result, record.held_out
    if result.estimates is None:
        return Cell("")
    remarks = []
    if result.in_sample and held_out:
        remarks.append(f"Its model, held out: level {held_out.median:.3f}, COD {held_out.cod:.2f}.")
    if not result.is_time_adjusted:
        remarks.append("Prices are not adjusted for time.")
    if result.in_sample:
        return Cell("In sample", remark=" ".join(remarks))
    return Cell("Held out" if held_out else "As they stand", remark=" ".join(remarks))


def class_verdicts(classes: Sequence[ClassRecord]) -> list[Block]:
    """Name the classes that have each verdict."""
    notices: list[Block] = []
    for word, (opening, tone) in _OPENINGS.items():
        if names := [record.name for record in classes if record.result.verdict.word == word]:
            notices.append(Paragraph(f"{opening}: {'; '.join(names)}.", tone))
    if fitted := [record.name for record in classes if record.result.in_sample]:
        listed = formatting.comma_list(fitted, len(fitted))
        text = f"The figures for {listed} are in sample: the models were fitted to these sales."
        notices.append(Paragraph(text, "caution"))
    return notices


def approach_table(classes: Sequence[ClassRecord]) -> ReportTable:
    rows = [make_row(r.name, r.approach, r.reason) for r in classes if r.approach]
    return ReportTable("Approach by class", ("Class", "Approach", "Reason"), rows, sortable=False)
