"""The parts of a report that only the appraiser can write."""

from dataclasses import dataclass, field
from typing import ClassVar

from appraisal import versions
from appraisal.reports.blocks import Narrative

MAX_STATEMENT_LENGTH = 20_000

# The title and the prompt of each statement, by the key that it is stored under.
STUDY_STATEMENTS = {
    "purpose": ("Purpose", "Why the study was made, and for whom."),
    "conclusions": ("Conclusions", "What the results show, and what the office will do."),
}
APPRAISAL_STATEMENTS = {
    "client": ("Client and intended users", "Who asked for the appraisal, and who may rely on it."),
    "use": ("Intended use", "For example, the levy of property tax for a stated year."),
    "value": ("Type and definition of value", "The definition, and its legal or other source."),
    "property": ("Properties and rights appraised", "Identify both, and where records are kept."),
    "scope": (
        "Scope of work",
        "What was done and not done, why any approach to value was left out, and who helped.",
    ),
    "assumptions": (
        "Assumptions and limiting conditions",
        "Include any extraordinary assumption or hypothetical condition, and state that it may "
        "have affected the results.",
    ),
    "best_use": ("Highest and best use", "How it was determined."),
    "collection": ("Collection and validation", "How data were collected and sales verified."),
    "rationale": ("Why this model", "Why its form and its terms suit this market."),
    "reconciliation": ("Reconciliation", "How results were reviewed and final values reached."),
    "certification": ("Certification", "The current wording that your standards and law require."),
}
ALL_STATEMENTS = STUDY_STATEMENTS | APPRAISAL_STATEMENTS


@dataclass(frozen=True)
class ReportStatements:
    """What the appraiser has written for a project's reports."""

    texts: dict[str, str] = field(default_factory=dict)
    format_version: int = versions.STATEMENTS.version
    FORMAT: ClassVar = versions.STATEMENTS

    def block(self, key: str, titled: bool = True, signed: bool = False) -> Narrative:
        title, prompt = ALL_STATEMENTS[key]
        return Narrative(title if titled else "", self.texts.get(key, ""), prompt, signed)
