"""Environment variables that can be mistyped. Each is refused by name."""

import os
import zoneinfo

from appraisal.errors import AppraisalError


def amount(name: str, default: float) -> float:
    text = os.environ.get(name) or str(default)
    if not (text.replace(".", "", 1).isdecimal() and float(text) > 0):
        raise AppraisalError(f'{name} must be a number above zero, not "{text}".')
    return float(text)


def time_zone() -> str:
    if name := os.environ.get("APPRAISAL_TIME_ZONE"):
        try:
            zoneinfo.ZoneInfo(name)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise AppraisalError(
                f'APPRAISAL_TIME_ZONE must be a name such as America/Chicago, not "{name}".'
            ) from error
    return name or "UTC"
