"""The record of what was decided without asking, as plain data."""

from dataclasses import dataclass
from enum import StrEnum


class DecisionTopic(StrEnum):
    """What a decision is about, which tells where to change it. The values are stored."""

    DICTIONARY = "dictionary"
    JOIN = "join"
    VALUATION_DATE = "valuation date"
    CLASSES = "classes"
    SCREENING = "screening"
    MODEL = "model"
    APPROACH = "approach"
    ROLL = "roll"


@dataclass(frozen=True)
class AutomaticDecision:
    """One suggestion that was accepted, and why."""

    topic: DecisionTopic
    summary: str
    reason: str
    property_class: str = ""  # empty if it holds for every class
