"""The version of each stored format. A release opens its own and every earlier one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from appraisal.errors import AppraisalError

KEY = "format_version"


class NewerFormatError(AppraisalError):
    """Something was stored by a later release than this."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} was made by a newer release of Appraisal Workbench. Upgrade to use it."
        )


@dataclass(frozen=True)
class StoredFormat:
    what: str
    version: int

    @property
    def stamp(self) -> dict[str, int]:
        return {KEY: self.version}

    def check(self, found: object) -> None:
        if type(found) is not int or found < 1:
            raise AppraisalError(f"{self.what} has a {KEY} that is not a whole number, such as 1.")
        if found > self.version:
            raise NewerFormatError(self.what)

    def opened(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """Without its stamp. Call it first: a newer format may have keys that are unknown here."""
        self.check(data.get(KEY, 1))
        return {key: value for key, value in data.items() if key != KEY}


BACKUP = StoredFormat("This backup", 1)
DATASET = StoredFormat("This dataset", 1)
LAYOUT = StoredFormat("This layout", 1)
LEDGER = StoredFormat("This roll", 1)  # and its patch
MODEL = StoredFormat("This model", 1)  # and its bank of sales
PLAN = StoredFormat("This roll", 1)
RANGES = StoredFormat("This set of ranges", 1)
RUN_SALES = StoredFormat("This model's list of sales", 1)
SETTINGS = StoredFormat("This settings file", 1)
SPECIFICATION = StoredFormat("This specification", 1)
STATEMENTS = StoredFormat("This report's text", 1)
TABLE = StoredFormat("This table of changes", 1)  # also overrides, their effects, and comparisons
