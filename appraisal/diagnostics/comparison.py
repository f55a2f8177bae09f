"""Compare one model with another: their specifications, coefficients and accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from appraisal import formatting
from appraisal.approaches.goodness_of_fit import partial_f_test
from appraisal.approaches.results import CalibrationResults, Coefficient, SignificanceTest
from appraisal.dictionary.definitions import DataDictionary
from appraisal.formula.syntax import node_label, parse_syntax
from appraisal.formula.term_options import TermOptions
from appraisal.serialization import to_data
from appraisal.specification import DECISION_KEYS, Specification

_MIN_SALES_TO_COMPARE = 20
_SETTING_LABELS = {"keep": "Sales to use", "id": "Parcel id", "date": "Sale date"}


@dataclass(frozen=True)
class SpecificationDiff:
    """The terms added and removed, and the other settings that changed, all as text to display."""

    added: list[str]
    removed: list[str]
    settings: list[str]


def diff_specifications(before: Specification | None, after: Specification) -> SpecificationDiff:
    """Return what changed. With nothing `before`, every term counts as added."""
    new = [_describe_term(*term) for term in after.terms_with_options]
    if before is None:
        return SpecificationDiff(new, [], [])
    old = [_describe_term(*term) for term in before.terms_with_options]
    settings = [
        _describe_setting(field.name, getattr(after, field.name))
        for field in fields(Specification)
        if field.name not in ("name", "terms", "options", *DECISION_KEYS)
        and getattr(before, field.name) != getattr(after, field.name)
    ]
    added = [term for term in new if term not in old]
    removed = [term for term in old if term not in new]
    return SpecificationDiff(added, removed, settings + _describe_decisions(before, after))


def _describe_term(text: str, options: TermOptions) -> str:
    values = to_data(options, without_defaults=True)
    if isinstance(options.fixed, dict):
        values["fixed"] = "; ".join(f"{level} = {rate:g}" for level, rate in options.fixed.items())
    details = ", ".join(key if value is True else f"{key} {value}" for key, value in values.items())
    name = node_label(parse_syntax(text))
    return f"{name} ({details})" if details else name


def _describe_setting(key: str, value: object) -> str:
    if isinstance(value, bool):
        text = "yes" if value else "no"
    else:
        text = ", ".join(value) if isinstance(value, tuple) else str(value or "not set")
    return f"{_SETTING_LABELS.get(key, key.replace('_', ' ').capitalize())}: {text}"


def _describe_decisions(before: Specification, after: Specification) -> list[str]:
    old = (*before.edits, *before.screens)
    new = (*after.edits, *after.screens)
    lines = [f"Sample, now: {step.describe()}" for step in new if step not in old]
    lines += [f"Sample, no longer: {step.describe()}" for step in old if step not in new]
    if len(lines) > 3:
        lines = [f"Sample: {len(lines)} decisions differ"]
    lines += _describe_dictionary_change(before.dictionary, after.dictionary)
    if before.time != after.time:
        lines.append(f"Time adjustment: {after.time.describe() if after.time else 'none'}")
    return lines


def _describe_dictionary_change(before: DataDictionary, after: DataDictionary) -> list[str]:
    """Return one line that names the columns which are defined another way, or no line."""
    if after.columns and not before.columns:
        return ["Data dictionary: now applied"]
    changed = [
        after.label(column.name)
        for column in after.columns
        if column.name in before and before[column.name] != column
    ]
    return [f"Data dictionary: changed for {formatting.comma_list(changed, 3)}"] if changed else []


def fits_are_comparable(one: CalibrationResults, other: CalibrationResults) -> bool:
    """Return whether R² and SEE compare: the same sales and prices, about the same center."""
    return one.fingerprint == other.fingerprint and one.summary.centered == other.summary.centered


def align_coefficients(runs: Sequence[CalibrationResults]) -> dict[str, list[Coefficient | None]]:
    """Return each regression coefficient's estimate in each run, or None, by its name."""
    table: dict[str, list[Coefficient | None]] = {}
    for position, results in enumerate(runs):
        if not results.is_held_out:
            for coefficient in results.coefficients:
                table.setdefault(coefficient.name, [None] * len(runs))[position] = coefficient
    return table


def nested_f_test(before: CalibrationResults, after: CalibrationResults) -> SignificanceTest | None:
    """Return SPSS's F change, if `after` has all the coefficients of `before` and more."""
    old = {coefficient.name for coefficient in before.coefficients}
    new = {coefficient.name for coefficient in after.coefficients}
    if fits_are_comparable(before, after) and old < new and not (before.grouping or after.grouping):
        return partial_f_test(before.anova, after.anova)
    return None


@dataclass(frozen=True)
class CodDifference:
    """The change in held-out COD, on the sales that both runs valued. Negative is better."""

    n: int
    cod: float
    se: float

    @property
    def verdict(self) -> str:
        if abs(self.cod) <= 2 * self.se:
            return "Within noise"
        return "Better, beyond noise" if self.cod < 0 else "Worse, beyond noise"


def compare_held_out_cod(before: pd.DataFrame, after: pd.DataFrame) -> CodDifference | None:
    """Compare two runs' sales in a paired test, with the standard error clustered by parcel."""
    key = ["parcel", "date", "sold_for"]
    if before[key].equals(after[key]):  # as is usual, and then there is nothing to match up
        pairs = before.assign(later=after["held_out"])
    else:
        later = after.rename(columns={"held_out": "later"}).dropna(subset="later")
        pairs = before.merge(later[[*key, "later"]].drop_duplicates(key), on=key)
    pairs = pairs.dropna(subset=["held_out", "later"]).drop_duplicates(key)
    prices = pairs["sold_for"].to_numpy()
    if len(pairs) < _MIN_SALES_TO_COMPARE or (prices <= 0).any():
        return None
    old_ratios = pairs["held_out"].to_numpy() / prices
    new_ratios = pairs["later"].to_numpy() / prices
    old_median, new_median = np.median(old_ratios), np.median(new_ratios)
    if min(old_median, new_median) <= 0:
        return None
    changes = 100 * (np.abs(new_ratios / new_median - 1) - np.abs(old_ratios / old_median - 1))
    parcels = pd.factorize(pairs["parcel"], use_na_sentinel=False)[0]
    se = float(np.linalg.norm(np.bincount(parcels, changes - changes.mean()))) / len(pairs)
    return CodDifference(len(pairs), float(changes.mean()), se)
