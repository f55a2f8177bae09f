"""Choose among the columns that could have one role."""

from itertools import product

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.dictionary import names
from appraisal.dictionary.contents import (
    ColumnSample,
)
from appraisal.dictionary.drafts import Draft, drafts_of
from appraisal.dictionary.meanings import (
    ROLES,
    Meaning,
)
from appraisal.dictionary.quantities import suggest_unit

_SECOND_CHOICE_WORDS = {"previous", "adjusted", "effective", "commercial", "2", "3", "4"}
_MAX_PARTS_TRIED = 30
# A mistake in one of these changes every value, so a close choice is worth a look.
_KEY_ROLES = (
    Meaning.SALE_PRICE,
    Meaning.SALE_DATE,
    Meaning.PRIOR_VALUE,
    Meaning.PROPERTY_CLASS,
    Meaning.LIVING_AREA,
    Meaning.LOT_SIZE,
)


def award_role(
    role: Meaning, drafts: list[Draft], holder: str | None, prices: FloatArray | None
) -> str | None:
    """Leave a role with its best candidate, unless it has a `holder`. Return that column's name."""
    candidates = drafts_of(drafts, role)
    candidates.sort(key=lambda draft: _merit(draft, prices), reverse=True)
    if candidates and not holder:
        best = candidates.pop(0)
        holder = best.sample.name
        # A rival ties on the first four measures of merit. The others only break ties.
        rivals = [d for d in candidates if _merit(d, prices)[:4] == _merit(best, prices)[:4]]
        if role in _KEY_ROLES and rivals:
            best.doubt = f"{rivals[0].sample.name} could also be the {role}."
        elif role in (*_KEY_ROLES, Meaning.VALIDITY) and best.strength == names.WEAK:
            best.doubt = f"Its name only hints that it is the {role}."
    for draft in candidates:
        draft.change(ROLES[role])
    return holder


def _merit(draft: Draft, prices: FloatArray | None) -> tuple[float, ...]:
    """Return a key by which the best candidate for a role is the greatest."""
    sample = draft.sample
    words = names.own_words(sample.name)
    is_usable = sample.filled_share > 0.25 and sample.distinct > 1
    is_first_choice = _SECOND_CHOICE_WORDS.isdisjoint(words)
    fit = 0.0
    if draft.meaning is Meaning.PRIOR_VALUE and prices is not None:
        fit = _is_near_market_level(sample, prices)
    elif draft.meaning is Meaning.ADDRESS:
        fit = sample.has_house_numbers
    elif draft.meaning is Meaning.LOT_SIZE:  # acres may be written with no decimal point
        _, doubt_about_unit = suggest_unit(draft.meaning, sample)
        fit = not doubt_about_unit
    is_worded = draft.meaning is Meaning.PROPERTY_CLASS and sample.is_worded
    is_whole = not {"total", "overall", "property", "site", "situs"}.isdisjoint(words)
    filled = round(sample.filled_share, 1)
    return (
        is_usable,
        fit,
        is_first_choice,
        draft.strength,
        "appraised" in words or "market" in words,  # an assessed value may be a share of that
        filled,
        is_worded,
        is_whole,
        -len(words),
    )


def _is_near_market_level(sample: ColumnSample, prices: FloatArray) -> bool:
    """Return whether a value is at least 70% of the price. One at half or less is an assessment."""
    both = (sample.values > 0) & (prices > 1_000)
    return bool(both.any() and np.median(sample.values[both] / prices[both]) > 0.7)


def prefer_parts_that_add_up(drafts: list[Draft], total: ColumnSample) -> None:
    """Of several land and improvement values, keep the pair that comes nearest to the total."""
    lands = drafts_of(drafts, Meaning.PRIOR_LAND)
    improvements = drafts_of(drafts, Meaning.PRIOR_IMPROVEMENTS)

    def shortfall(pair: tuple[Draft, Draft]) -> float:
        gaps = np.abs(pair[0].sample.values + pair[1].sample.values - total.values)
        return float(np.mean(np.fmin(gaps / np.fmax(total.values, 1), 1)))

    pairs = product(lands[:_MAX_PARTS_TRIED], improvements[:_MAX_PARTS_TRIED])
    if best := min(pairs, key=shortfall, default=None):
        for draft in (*lands, *improvements):
            if draft is not best[0] and draft is not best[1]:
                draft.change(Meaning.MONEY)
