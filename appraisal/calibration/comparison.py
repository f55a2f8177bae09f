"""What changed from one model to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from appraisal.calibration.interface import Results
from appraisal.calibration.regression_tables import Coefficient
from appraisal.formula.syntax import label, parse
from appraisal.specification import DECISIONS, Specification

_SETTINGS = {"keep": "Sales to use", "id": "Parcel id", "date": "Sale date"}


@dataclass(frozen=True)
class Changes:
    added: list[str]
    removed: list[str]
    settings: list[str]


def changes(before: Specification | None, after: Specification) -> Changes:
    old = [label(parse(text)) for text in before.terms] if before else []
    new = [label(parse(text)) for text in after.terms]
    settings = [
        f"{_SETTINGS.get(key, key.replace('_', ' ').capitalize())}: {_shown(getattr(after, key))}"
        for key in (field.name for field in fields(Specification))
        if before
        and key not in ("name", "terms", *DECISIONS)
        and getattr(before, key) != getattr(after, key)
    ]
    settings += _decisions(before, after) if before else []
    return Changes([t for t in new if t not in old], [t for t in old if t not in new], settings)


def _decisions(before: Specification, after: Specification) -> list[str]:
    old, new = ([*spec.edits, *spec.screens] for spec in (before, after))
    found = [f"Sample, now: {step.describe()}" for step in new if step not in old]
    found += [f"Sample, no longer: {step.describe()}" for step in old if step not in new]
    if len(found) > 3:
        found = [f"Sample: {len(found)} decisions differ"]
    time = after.time.describe() if after.time else "none"
    return found + [f"Time adjustment: {time}"] * (before.time != after.time)


def _shown(setting: object) -> str:
    if isinstance(setting, bool):
        return "yes" if setting else "no"
    return ", ".join(setting) if isinstance(setting, tuple) else str(setting or "not set")


def comparable(one: Results, other: Results) -> bool:
    """R² and SEE compare only on the same sales and prices, measured about the same centre."""
    return one.fingerprint == other.fingerprint and one.summary.centred == other.summary.centred


def side_by_side(runs: Sequence[Results]) -> dict[str, list[Coefficient | None]]:
    """Each coefficient's name, with its estimate in each run that has it."""
    table: dict[str, list[Coefficient | None]] = {}
    for at, results in enumerate(runs):
        for coefficient in results.coefficients:
            table.setdefault(coefficient.name, [None] * len(runs))[at] = coefficient
    return table
