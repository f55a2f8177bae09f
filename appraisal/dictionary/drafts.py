"""A column's likeliest meaning, from its own name and cells alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from appraisal.dictionary import names
from appraisal.dictionary.contents import (
    ColumnSample,
    can_mean,
    meaning_from_contents,
)
from appraisal.dictionary.meanings import (
    CHARACTERISTICS,
    ROLES,
    Meaning,
)

_VAGUE_PLACE = names.NameGuess(Meaning.DISTRICT, names.WEAK)  # as "County" in "County total" is


@dataclass
class Draft:
    """A column's meaning while it is being settled."""

    sample: ColumnSample
    meaning: Meaning
    strength: int = 0  # of its name's evidence; 0 if that says nothing
    doubt: str = ""

    def change(self, meaning: Meaning, doubt: str = "") -> None:
        self.meaning = meaning
        self.doubt = doubt


def drafts_of(drafts: Sequence[Draft], *meanings: Meaning) -> list[Draft]:
    return [draft for draft in drafts if draft.meaning in meanings]


def first_draft(sample: ColumnSample) -> Draft:
    """Return the likeliest meaning of one column, without regard to the others."""
    guesses = names.guess_meanings(sample.name)
    if not sample.filled.any():
        meaning = names.likeliest_meaning(sample.name)
        meaning = Meaning.IDENTIFIER if meaning in (Meaning.PARCEL_ID, Meaning.DEED) else meaning
        return Draft(sample, ROLES.get(meaning, meaning))
    guess = next((guess for guess in guesses if can_mean(sample, guess.meaning)), None)
    from_contents = meaning_from_contents(sample)
    if sample.is_numeric and names.names_an_area(sample.name):
        from_contents = None  # lots are often laid out in round hundreds of square feet
    if guess and not (from_contents and _overrules(from_contents[0], guess)):
        return Draft(sample, guess.meaning, guess.strength)
    if from_contents:
        return Draft(sample, from_contents[0], doubt=from_contents[1])
    if sample.is_numeric and sample.distinct > 30 and not names.is_recognized(sample.name):
        doubt = "Nothing shows what it is. Check that it describes the property."
        return Draft(sample, Meaning.CHARACTERISTIC, doubt=doubt)
    return Draft(sample, Meaning.CHARACTERISTIC)


def _overrules(from_contents: Meaning, from_name: names.NameGuess) -> bool:
    """Codes such as "Qualified" say more than the name "Type", and dollars more than "Land"."""
    if from_contents is Meaning.VALIDITY:
        return from_name.meaning is not Meaning.VALIDITY
    if from_contents is Meaning.SALE_FACT:
        return from_name.meaning in CHARACTERISTICS
    is_vague = from_name.meaning is Meaning.LAND_FACT or from_name == _VAGUE_PLACE
    return from_contents is Meaning.MONEY and is_vague
