"""The version of each stored format. A release opens its own and every earlier one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from appraisal.errors import AppraisalError

KEY = "format_version"


class NewerFormatError(AppraisalError):
    """Something was stored by a later release than this."""

    def __init__(self, subject: str) -> None:
        super().__init__(
            f"{subject} was made by a newer release of Appraisal Workbench. Upgrade to use it."
        )


@dataclass(frozen=True)
class StoredFormat:
    """A kind of stored data, and the version of it that this release writes."""

    subject: str  # names the data at the start of an error message
    version: int

    @property
    def stamp(self) -> dict[str, int]:
        """The key and version to store with the data."""
        return {KEY: self.version}

    def check_and_unstamp(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """Check the data's version, and return the data without it.

        Call this before parsing, since a newer format may have keys that are unknown here.
        """
        version = data.get(KEY, 1)
        if type(version) is not int or version < 1:
            raise AppraisalError(f"{self.subject} has a {KEY} that is not a whole number, like 1.")
        if version > self.version:
            raise NewerFormatError(self.subject)
        return {key: value for key, value in data.items() if key != KEY}


BACKUP = StoredFormat("This backup", 1)
DATASET = StoredFormat("This dataset", 1)
DICTIONARY = StoredFormat("This dictionary", 1)
LAYOUT = StoredFormat("This layout", 1)
LEDGER = StoredFormat("This roll", 1)  # and its patch
MODEL = StoredFormat("This model", 2)  # and its comparable sales; 2 added the dictionary
PLAN = StoredFormat("This roll", 2)  # 2 added the dictionary
RANGES = StoredFormat("This set of ranges", 1)
RUN_SALES = StoredFormat("This model's list of sales", 1)
SETTINGS = StoredFormat("This settings file", 1)
SPECIFICATION = StoredFormat("This specification", 2)  # 2 added the dictionary
STATEMENTS = StoredFormat("This report's text", 1)
TABLE = StoredFormat("This table of changes", 1)  # also overrides, their effects, and comparisons
