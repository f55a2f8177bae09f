"""One thing that an expert would notice in a run."""

from dataclasses import dataclass
from typing import Literal

from appraisal.diagnostics.changes import Change


@dataclass(frozen=True)
class Finding:
    kind: str
    weight: Literal["serious", "worth fixing", "note"]
    title: str
    evidence: str
    fix: Change | None = None
