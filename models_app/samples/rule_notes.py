"""What the Screening page says about each rule: its text with labels, and what it does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray, IntArray
from appraisal.dictionary import (
    DataDictionary,
    Meaning,
    PropertyKind,
    classify_properties,
    label_level,
    label_sentence,
)
from appraisal.ratios import coefficient_of_dispersion
from appraisal.sales import (
    CodesScreen,
    OutlierScreen,
    RangeScreen,
    Screen,
    Transfers,
    screen_order,
)
from models_app.samples.services import ProjectSample

_MAX_CODES_NAMED = 3


@dataclass(frozen=True)
class RuleNote:
    """A rule as the page words it."""

    text: str
    effect: str  # empty if the count says it all


def rule_notes(sample: ProjectSample) -> dict[Screen, RuleNote]:
    """Return a note on each rule in force, and on each that is suggested."""

    def compute() -> dict[Screen, RuleNote]:
        return {
            screen: RuleNote(
                describe_rule(screen, sample.dictionary),
                _describe_effect(screen, sample.transfers, before, rows) if len(rows) else "",
            )
            for screen, before, rows in _steps(sample)
        }

    return sample.cached("rule notes", compute)


def _steps(sample: ProjectSample) -> Iterator[tuple[Screen, BoolArray, IntArray]]:
    """Yield each rule, a mask of the rows that reach it, and those of them that it excludes."""
    screens = sample.definition.screens
    remaining = np.ones(len(sample.edited_table), bool)
    for index in screen_order(screens):
        rows = np.flatnonzero(sample.screening.excluded_by == index)
        yield screens[index], remaining, rows
        remaining[rows] = False
    for suggestion in sample.suggestions:
        yield suggestion.screen, remaining, suggestion.rows
        remaining[suggestion.rows] = False


def describe_rule(screen: Screen, dictionary: DataDictionary) -> str:
    """Return a rule's description, with labels for its columns and their levels."""
    if isinstance(screen, CodesScreen):
        labels = [label_level(screen.column, code, dictionary) for code in screen.valid]
        screen = replace(screen, valid=tuple(labels))
    elif isinstance(screen, RangeScreen) and screen.by:
        labels = [label_level(screen.by, code, dictionary) for code in screen.except_in]
        screen = replace(screen, except_in=tuple(labels))
    return label_sentence(screen.describe(), dictionary)


def _describe_effect(screen: Screen, sales: Transfers, before: BoolArray, rows: IntArray) -> str:
    if isinstance(screen, OutlierScreen):
        return _describe_dispersion(screen, sales, before, rows)
    class_column = sales.dictionary.find(Meaning.PROPERTY_CLASS)
    if isinstance(screen, CodesScreen) and screen.column == class_column:
        return _describe_classes(sales, rows)
    return ""


def _describe_classes(sales: Transfers, rows: IntArray) -> str:
    """Say what the excluded classes were taken for, so that a wrong guess can be seen."""
    classes = classify_properties(sales.table, sales.dictionary)
    if classes is None:
        return ""
    counts = replace(classes.levels, codes=classes.levels.codes[rows]).counts()
    parts = []
    for kind in PropertyKind:
        if levels := [level for level in classes.levels_of({kind}) if level in counts]:
            labels = [label_level(classes.column, level, sales.dictionary) for level in levels]
            named = formatting.comma_list(labels, _MAX_CODES_NAMED)
            is_evident = named.casefold() == kind
            text = f"{sum(counts[level] for level in levels):,} {kind}"
            parts.append(text if is_evident else f"{text} ({named})")
    return f"Left out: {'; '.join(parts)}." if parts else ""


def _describe_dispersion(
    screen: OutlierScreen, sales: Transfers, before: BoolArray, rows: IntArray
) -> str:
    """Give the share trimmed and, if there are prior values, their COD with and without them."""
    text = f"It trims {len(rows) / np.count_nonzero(before):.1%} of the sales that reach it."
    name = sales.dictionary.find(Meaning.PRIOR_VALUE)
    name = screen.column if screen.measure == "ratio" else name
    if not name:
        return text
    values, prices = sales.table.column(name).values, sales.price
    untrimmed = before & (values > 0) & (prices > 0)
    trimmed = untrimmed.copy()
    trimmed[rows] = False
    if not trimmed.any():
        return text
    with_them = coefficient_of_dispersion(values[untrimmed], prices[untrimmed])
    without_them = coefficient_of_dispersion(values[trimmed], prices[trimmed])
    return (
        f"{text} {sales.dictionary.label(name)} has a COD of {formatting.fixed(without_them, 1)} "
        f"trimmed and {formatting.fixed(with_them, 1)} untrimmed, before any time adjustment."
    )
