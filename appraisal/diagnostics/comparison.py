"""What changed from one model to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from appraisal.approaches.regression.statistics import f_test
from appraisal.approaches.results import Coefficient, Results, Test
from appraisal.formula.syntax import label, parse
from appraisal.formula.term_options import TermOptions
from appraisal.serialization import to_data
from appraisal.specification import DECISIONS, Specification

_FEWEST_TO_COMPARE = 20
_SETTINGS = {"keep": "Sales to use", "id": "Parcel id", "date": "Sale date"}


@dataclass(frozen=True)
class Changes:
    added: list[str]
    removed: list[str]
    settings: list[str]


def _described(text: str, options: TermOptions) -> str:
    given = to_data(options, without_defaults=True)
    if isinstance(fixed := given.get("fixed"), dict):
        given["fixed"] = "; ".join(f"{level} = {rate:g}" for level, rate in fixed.items())
    said = [key if value is True else f"{key} {value}" for key, value in given.items()]
    return label(parse(text)) + f" ({', '.join(said)})" * bool(said)


def changes(before: Specification | None, after: Specification) -> Changes:
    old = [_described(*term) for term in before.terms_with_options] if before else []
    new = [_described(*term) for term in after.terms_with_options]
    settings = [
        f"{_SETTINGS.get(key, key.replace('_', ' ').capitalize())}: {_shown(getattr(after, key))}"
        for key in (field.name for field in fields(Specification))
        if before
        and key not in ("name", "terms", "options", *DECISIONS)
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
        for coefficient in () if results.market else results.coefficients:
            table.setdefault(coefficient.name, [None] * len(runs))[at] = coefficient
    return table


def nested_change(before: Results, after: Results) -> Test | None:
    """SPSS's F change, where one model holds all of the other's coefficients."""
    old, new = ({each.name for each in run.coefficients} for run in (before, after))
    if comparable(before, after) and old < new and not (before.grouping or after.grouping):
        return f_test(before.anova, after.anova)
    return None


@dataclass(frozen=True)
class Difference:
    """In held-out COD, on the sales that both runs valued. Below zero, the later run is better."""

    n: int
    cod: float
    se: float

    @property
    def verdict(self) -> str:
        if abs(self.cod) <= 2 * self.se:
            return "Within noise"
        return "Better, beyond noise" if self.cod < 0 else "Worse, beyond noise"


def held_out_difference(before: pd.DataFrame, after: pd.DataFrame) -> Difference | None:
    """Each sale is its own control. A parcel's sales count as one piece of evidence."""
    key = ["parcel", "date", "sold_for"]
    if before[key].equals(after[key]):  # as is usual, and then there is nothing to match up
        both = before.assign(later=after["held_out"])
    else:
        later = after.rename(columns={"held_out": "later"}).dropna(subset="later")
        both = before.merge(later[[*key, "later"]].drop_duplicates(key), on=key)
    both = both.dropna(subset=["held_out", "later"]).drop_duplicates(key)
    if len(both) < _FEWEST_TO_COMPARE or (both["sold_for"] <= 0).any():
        return None
    old, new = (both[run].to_numpy() / both["sold_for"].to_numpy() for run in ("held_out", "later"))
    if min(was := np.median(old), now := np.median(new)) <= 0:
        return None
    gaps = 100 * (np.abs(new / now - 1) - np.abs(old / was - 1))
    parcels = pd.factorize(both["parcel"], use_na_sentinel=False)[0]
    by_parcel = np.bincount(parcels, gaps - gaps.mean())
    return Difference(len(both), float(gaps.mean()), float(np.linalg.norm(by_parcel)) / len(both))
