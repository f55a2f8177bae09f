"""The parts of a report that only the appraiser can write."""

from dataclasses import dataclass, field
from typing import ClassVar

from appraisal import versions
from appraisal.reports.document import Statement

MAX_LETTERS = 20_000

# Each part's title, and what belongs in it.
OF_A_STUDY = {
    "purpose": ("Purpose", "Why the study was made, and for whom."),
    "conclusions": ("Conclusions", "What the office makes of the results, and what it will do."),
}
OF_AN_APPRAISAL = {
    "client": ("Client and intended users", "Who asked for the appraisal, and who may rely on it."),
    "use": ("Intended use", "Such as the levy of property tax for a stated year."),
    "value": (
        "Type and definition of value",
        "The definition, and the law or other source for it.",
    ),
    "property": (
        "Properties and rights appraised",
        "The properties, the rights, and where their records are.",
    ),
    "scope": (
        "Scope of work",
        "What was done and not done, why any approach to value was left out, and who helped.",
    ),
    "assumptions": (
        "Assumptions and limiting conditions",
        "With any extraordinary assumption or hypothetical condition, and that it may have "
        "affected the results.",
    ),
    "best_use": ("Highest and best use", "How it was determined."),
    "collection": (
        "Collection and validation",
        "How the data were collected and the sales verified.",
    ),
    "rationale": ("Why this model", "Why its form and its terms suit this market."),
    "reconciliation": (
        "Reconciliation",
        "How the results were reviewed, and the final values reached.",
    ),
    "certification": (
        "Certification",
        "The certification that your standards and your law require, in their current words.",
    ),
}
PARTS = OF_A_STUDY | OF_AN_APPRAISAL


@dataclass(frozen=True)
class Statements:
    texts: dict[str, str] = field(default_factory=dict)
    format_version: int = versions.STATEMENTS.version
    FORMAT: ClassVar = versions.STATEMENTS

    def part(self, key: str, titled: bool = True, signed: bool = False) -> Statement:
        title, prompt = PARTS[key]
        return Statement(title * titled, self.texts.get(key, ""), prompt, signed)

    def unwritten(self, parts: dict[str, tuple[str, str]]) -> list[str]:
        return [title for key, (title, _) in parts.items() if not self.texts.get(key)]
