"""What is known of a characteristic before any sale: its order, and which way value goes."""

import re
from collections.abc import Sequence

import numpy as np

from appraisal.calibration.market.variables import Variable, number_in
from appraisal.formula.syntax import Call, Name, Node
from appraisal.tables.levels import fold
from appraisal.tables.names import suggests

_WORDS = (
    ("unsound", "dilapidated"),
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
_RANKS = {word: float(rank) for rank, words in enumerate(_WORDS) for word in words}
_LETTERS = {"x": 8, "aa": 4, **{letter: -4 * at for at, letter in enumerate("abcdef")}}
_NONE = re.compile(r"none|n/?a|no\b.*|unknown")


def _word_rank(label: str) -> float | None:
    word = fold(label).replace("_", " ").rstrip("+- ")
    return _RANKS[word] + _shading(label) / 4 if word in _RANKS else None


def _letter_rank(label: str) -> float | None:
    letter = fold(label).rstrip("+- ")
    return _LETTERS[letter] + _shading(label) if letter in _LETTERS else None


def _shading(label: str) -> int:
    return label.count("+") - label.count("-")


def scale_of(
    node: Node, levels: Sequence[str], stated: Sequence[str], ordered: bool
) -> dict[str, float]:
    """Each level's rank, from worst to best, or nothing where the levels have no order."""
    if stated:
        return {level: float(rank) for rank, level in enumerate(stated)}
    graded = [level for level in levels if not _NONE.fullmatch(fold(level))]
    absent = dict.fromkeys(sorted(set(levels) - set(graded)), np.nan)
    rated = is_rating(node) or ordered
    if rated and graded and np.isfinite([number_in(level) for level in levels]).all():
        return {level: number_in(level) for level in levels}
    # Single letters may be any code, so they need a name that says that they are a rating.
    for rank in (_word_rank, _letter_rank):
        ranks = {level: found for level in graded if (found := rank(level)) is not None}
        plain = rank is _word_rank and all(len(level) > 1 for level in graded)
        if len(ranks) == len(graded) > 1 and (rated or plain):
            known = {word: at for word, at in _RANKS.items() if plain and len(word) > 1}
            own = {fold(level) for level in ranks}
            return ranks | absent | {word: at for word, at in known.items() if word not in own}
    return {level: float(rank) for rank, level in enumerate(levels)} if ordered else {}


def _column(node: Node) -> str:
    """The column that the expression rises with, if it plainly does."""
    match node:
        case Name(name):
            return name
        case Call("ln" | "sqrt" | "coalesce" | "bands", (first, *_)):
            return _column(first)
    return ""


def is_rating(node: Node) -> bool:
    return any(suggests(_column(node), meaning) for meaning in ("grade", "rating"))


def is_numbered_rating(variable: Variable) -> bool:
    """Some offices number the best grade 1."""
    numbers = [number_in(level) for level in variable.levels]
    return is_rating(variable.node) and bool(np.isfinite(numbers).all())


def is_living_area(node: Node) -> bool:
    return suggests(_column(node), "floor area")


def adds_value(node: Node) -> bool:
    """Whether more of it should never lower a value."""
    return is_rating(node) or is_living_area(node) or suggests(_column(node), "size")
