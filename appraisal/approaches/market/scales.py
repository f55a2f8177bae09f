"""What is known of a characteristic before any sale: its order, and which way value goes."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from appraisal.approaches.market.variables import Variable, number_within
from appraisal.formula.syntax import Call, Name, Node
from appraisal.tables.levels import fold
from appraisal.tables.names import name_key, suggests

_WORDS = (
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
_RANKS = {word: float(rank) for rank, words in enumerate(_WORDS) for word in words}
_LETTERS = {"x": 8, "aa": 4, **{letter: -4 * at for at, letter in enumerate("abcdef")}}
_NONE = re.compile(r"none|n/?a|no\b.*|unknown")
_SHADED = re.compile(r"(.*?) ?([+-]*) ?(\d*)%?")  # such as C, C+, C-- and C+10
_UNIFORM = re.compile(r"[qc][1-6]")  # the appraisal forms' ratings, in which 1 is the best
# Not a column such as bath_style or pool_age, of which more need not be better.
_COUNTED = re.compile(r".*(bath(room)?s?|fireplaces?|garage(cars|spaces|area))")


def _shaded(label: str, ranks: dict[str, float] | dict[str, int], step: float) -> float | None:
    """A shading is a quarter of the step from one grade to the next, and never reaches half."""
    found = _SHADED.fullmatch(fold(label).replace("_", " "))
    if not found or found[1] not in ranks or (found[3] and not found[2]):
        return None
    shading = found[2].count("+") - found[2].count("-")
    shading *= np.tanh(int(found[3][:4]) / 14) * 2 if found[3] else 1
    return ranks[found[1]] + step / 4 * float(np.clip(shading, -1.9, 2))


def _word_rank(label: str) -> float | None:
    return _shaded(label, _RANKS, 1)


def _letter_rank(label: str) -> float | None:
    return _shaded(label, _LETTERS, 4)


def _whole_scale(rank: Callable[[str], float | None], sold: Sequence[str]) -> dict[str, float]:
    """With the grades that did not sell, so that a parcel with one still finds its place."""
    if rank is _word_rank:
        lettered = any(len(level) == 1 for level in sold)
        others = [word for word in _RANKS if lettered or len(word) > 1]
    else:
        shadings = ["", "+", "-", "++", "--", " +", " -"]
        shadings += [
            f"{sign}{n}" for sign in "+-" for n in (5, 10, 15) if re.search(r"\d", "".join(sold))
        ]
        others = [letter.upper() + shading for letter in _LETTERS for shading in shadings]
    own = set(map(fold, sold))
    names = [*sold, *(name for name in others if fold(name) not in own)]
    return {name: found for name in names if (found := rank(name)) is not None}


def scale_of(
    node: Node, levels: Sequence[str], stated: Sequence[str], ordered: bool
) -> dict[str, float]:
    """Each level's rank, from worst to best, or nothing where the levels have no order."""
    if stated:
        return {level: float(rank) for rank, level in enumerate(stated)}
    graded = [level for level in levels if not _NONE.fullmatch(fold(level))]
    absent = dict.fromkeys(sorted(set(levels) - set(graded)), np.nan)
    rated = is_rating(node) or ordered
    if rated and graded and all(_UNIFORM.fullmatch(fold(level)) for level in graded):
        return {f"{graded[0][0]}{n}": -float(n) for n in range(1, 7)} | absent
    # Single letters may be any code, so they need a name that says that they are a rating.
    for rank in (_word_rank, _letter_rank):
        plain = rank is _word_rank and all(len(level) > 1 for level in graded)
        if (rated or plain) and len(graded) > 1 and None not in map(rank, graded):
            return _whole_scale(rank, graded) | absent
    numbers = {level: number_within(level) for level in graded}
    if rated and graded and np.isfinite(np.unique([*numbers.values()])).sum() == len(graded):
        return numbers | absent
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
    numbered = all(
        variable.scale[level] == number_within(level)
        for level in variable.levels
        if level in variable.scale
    )
    return is_rating(variable.node) and numbered


def is_living_area(node: Node) -> bool:
    return suggests(_column(node), "floor area")


def is_guarded(variable: Variable) -> bool:
    """Whether it is living area, a grade or a condition, more of which never lowers a value."""
    return bool(variable.scale) or is_rating(variable.node) or is_living_area(variable.node)


def adds_value(variable: Variable) -> bool:
    name = _column(variable.node)
    counted = suggests(name, "size") or bool(_COUNTED.fullmatch(name_key(name)))
    return bool(variable.knots) and (is_guarded(variable) or counted)
