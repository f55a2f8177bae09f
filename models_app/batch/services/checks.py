"""The checks that can stop a revaluation before it exports."""

from dataclasses import replace
from typing import Any

import pyarrow.compute as pc

from appraisal import formatting
from appraisal.formula import strip_leading_zeros
from appraisal.ratios import MEETS, check_intervals, estimate_ratios, overall_verdict
from models_app.modeling.models import Run
from models_app.rolls.models.roll import Roll

# Splits and mergers normally retire no more parcels than this between two files.
_MAX_MISSING_SHARE = 0.02
_MAX_MISSING_COUNT = 10


def check_ratios(run: Run) -> dict[str, Any]:
    """Return the run's ratio study as the Ratios step does: held out, by the project's ranges."""
    held_out = bool(run.results.cross_validated)
    sales = run.sales("held_out", "sold_for") if held_out else run.sales("estimate", "price")
    values, prices = sales[(sales > 0).all(axis=1)].to_numpy().T
    statistics = estimate_ratios(values, prices)[0]
    standard = replace(run.project.standard, level=1)
    return {
        "run": run.pk,
        "model": run.title,
        "sales": statistics.n,
        "held_out": held_out,
        "passed": overall_verdict(statistics, standard).word == MEETS,
        "standings": [
            {
                "name": check.name,
                "figure": check.estimate,
                "range": check.range,
                "verdict": check.verdict,
            }
            for check in check_intervals(statistics, standard)
        ],
    }


def check_missing_parcels(old: Roll, new: Roll, max_missing: int | None) -> tuple[bool, list[str]]:
    """Return whether the new roll has enough of the old one's parcels, and notes on any missing."""
    old_ids = old.final_values("parcel")["parcel"].unique()
    new_ids = new.final_values("parcel")["parcel"].unique()
    missing = old_ids.filter(pc.invert(pc.is_in(old_ids, new_ids)))
    if not len(missing):
        return True, []
    count = formatting.pluralize(len(missing), "parcel")
    examples = formatting.comma_list(list(map(str, missing[:3].to_pylist())), total=len(missing))
    notes = [f"{new} lacks {count} of {old}: {examples}."]
    added = new_ids.filter(pc.invert(pc.is_in(new_ids, old_ids)))
    lost_zeros = pc.is_in(strip_leading_zeros(missing), strip_leading_zeros(added)).true_count > 0
    if lost_zeros:
        notes.append("Some ids differ only by leading zeros. A spreadsheet may have dropped them.")
    if max_missing is not None:
        return len(missing) <= max_missing, notes
    limit = max(_MAX_MISSING_SHARE * len(old_ids), _MAX_MISSING_COUNT)
    return len(missing) <= limit and not lost_zeros, notes
