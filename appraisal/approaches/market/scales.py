"""What a column's meaning and labels imply: the order of its grades, and whether more is better."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from appraisal.approaches.market.variables import TableVariable, grade_number
from appraisal.dictionary.meanings import FLOOR_AREAS, RATINGS, Meaning
from appraisal.tables.levels import normalize_label

_RATING_WORDS = (
    ("unsound", "un", "dilapidated"),
    ("very poor", "vp"),
    ("poor", "po", "pr", "p", "low", "minimum", "economy"),
    ("fair", "fa", "fr", "f"),
    ("below average", "below avg"),
    ("average", "avg", "av", "a", "typical", "ta", "normal", "standard"),
    ("above average", "above avg"),
    ("good", "gd", "g"),
    ("very good", "vg"),
    ("excellent", "ex", "exc", "e"),
    ("superior", "very excellent", "luxury"),
)
_WORD_RANKS = {word: float(rank) for rank, words in enumerate(_RATING_WORDS) for word in words}
_LETTER_RANKS = {"x": 8, "aa": 4, "a": 0, "b": -4, "c": -8, "d": -12, "e": -16, "f": -20}
_NO_GRADE = re.compile(r"none|n/?a|no\b.*|unknown")
_MODIFIED_GRADE = re.compile(r"(.*?) ?([+-]*) ?(\d*)%?")  # such as C, C+, C-- and C+10
_UAD_RATING = re.compile(r"[qc][1-6]")  # of the Uniform Appraisal Dataset, where 1 is the best


def infer_scale(
    meaning: Meaning, levels: Sequence[str], stated_order: Sequence[str], ordered: bool
) -> dict[str, float]:
    """Return each level's rank, higher for better, or {} if the levels have no order.

    The scale includes grades that did not sell, so that a parcel with one can be placed.
    """
    if stated_order:
        return {level: float(rank) for rank, level in enumerate(stated_order)}
    grades = [level for level in levels if not _NO_GRADE.fullmatch(normalize_label(level))]
    unranked = dict.fromkeys(sorted(set(levels) - set(grades)), np.nan)
    rated = meaning in RATINGS or ordered
    if rated and grades and all(_UAD_RATING.fullmatch(normalize_label(grade)) for grade in grades):
        return {f"{grades[0][0]}{n}": -float(n) for n in range(1, 7)} | unranked
    # Single letters could be any code, so the column must be a rating.
    has_letters = any(len(grade) <= 1 for grade in grades)
    words = [word for word in _WORD_RANKS if has_letters or len(word) > 1]
    if (rated or not has_letters) and (scale := _rank_grades(grades, words, _WORD_RANKS, 1)):
        return scale | unranked
    if rated and (scale := _rank_grades(grades, _letter_grades(grades), _LETTER_RANKS, 4)):
        return scale | unranked
    numbers = {grade: grade_number(grade) for grade in grades}
    if rated and grades and np.isfinite(np.unique([*numbers.values()])).sum() == len(grades):
        return numbers | unranked
    return {level: float(rank) for rank, level in enumerate(levels)} if ordered else {}


def _letter_grades(sold: Sequence[str]) -> list[str]:
    modifiers = ["", "+", "-", "++", "--", " +", " -"]
    if re.search(r"\d", "".join(sold)):
        modifiers += ["+5", "+10", "+15", "-5", "-10", "-15"]
    return [letter.upper() + modifier for letter in _LETTER_RANKS for modifier in modifiers]


def _rank_grades(
    sold: Sequence[str], others: Sequence[str], ranks: Mapping[str, float], step: float
) -> dict[str, float]:
    """Rank the grades that sold and the scale's others. Return {} unless all are on the scale.

    A + or − moves a quarter of the `step` between grades, and modifiers total at most half of it.
    """
    sold_keys = set(map(normalize_label, sold))
    scale = {}
    for label in [*sold, *(label for label in others if normalize_label(label) not in sold_keys)]:
        match = _MODIFIED_GRADE.fullmatch(normalize_label(label).replace("_", " "))
        if not match or match[1] not in ranks or (match[3] and not match[2]):
            return {}
        quarters = match[2].count("+") - match[2].count("-")
        if match[3]:  # a percentage: +5 is about 0.7 of a quarter, +10 is 1.2, and none reaches 2
            quarters *= np.tanh(int(match[3][:4]) / 14) * 2
        scale[label] = ranks[match[1]] + step / 4 * float(np.clip(quarters, -1.9, 2))
    return scale if len(sold) > 1 else {}


def is_numbered_rating(variable: TableVariable, meaning: Meaning) -> bool:
    """Return whether it is a rating ranked by its numbers, of which 1 might be the best."""
    grades = [level for level in variable.levels if level in variable.scale]
    numbered = all(variable.scale[grade] == grade_number(grade) for grade in grades)
    return meaning in RATINGS and numbered


def is_area_or_rating(variable: TableVariable, meaning: Meaning) -> bool:
    """Return whether it is living area, a grade or a condition: more must never lower a value."""
    return bool(variable.scale) or meaning in RATINGS or meaning in FLOOR_AREAS


def rises_by_default(variable: TableVariable, meaning: Meaning) -> bool:
    """Return whether its table is constrained to rise unless the modeler says otherwise."""
    is_amount = meaning in (Meaning.LOT_SIZE, Meaning.AMENITY)
    return bool(variable.knots) and (is_area_or_rating(variable, meaning) or is_amount)
