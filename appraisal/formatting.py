"""Numbers, dates and lists as text for an appraiser to read."""

import datetime as dt
import difflib
import math
from collections.abc import Iterable, Sequence

MINUS = "\N{MINUS SIGN}"
NO_FIGURE = "\N{EN DASH}"


def fixed(number: float, places: int = 0) -> str:
    """Format with thousands commas and `places` decimals. NaN and infinity become a dash."""
    if not math.isfinite(number):
        return NO_FIGURE
    return f"{number:z,.{places}f}".replace("-", MINUS)


def quantity(number: float) -> str:
    """Format a quantity without trailing zeros, and without a comma if it may be a year."""
    if 0 < abs(number) < 1:
        return f"{number:.4g}".replace("-", MINUS)
    text = fixed(number, 2).rstrip("0").rstrip(".")
    may_be_year = 1700 <= number <= 2100 and number % 1 == 0
    return text.replace(",", "") if may_be_year else text


def rate(number: float) -> str:
    """Format a coefficient to the cent or to four significant digits, whichever says more."""
    if not math.isfinite(number) or number == 0 or abs(number) >= 10:
        return fixed(number, 2)
    return fixed(number, min(3 - math.floor(math.log10(abs(number))), 12))


def dollars(amount: float, places: int = 0) -> str:
    """Format an amount of money, as in $1,250."""
    return _with_dollar_sign(fixed(amount, places))


def dollar_rate(amount: float) -> str:
    """Format a coefficient that is in dollars, as in $0.4125."""
    return _with_dollar_sign(rate(amount))


def _with_dollar_sign(text: str) -> str:
    return text if text == NO_FIGURE else f"${text}".replace(f"${MINUS}", f"{MINUS}$")


def long_date(date: dt.date | None) -> str:
    """Format a date as in January 1, 2026. None becomes an empty string."""
    return f"{date:%B} {date.day}, {date.year}" if date else ""


def pluralize(number: int, noun: str) -> str:
    """Format a number with its noun, as in "1 sale" or "2,500 sales"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def comma_list(items: Sequence[str], most: int = 6, total: int | None = None) -> str:
    """Join items as in "a, b and c". After `most` of the `total`, end with "and 12 more"."""
    shown = list(items[:most])
    hidden = (len(items) if total is None else total) - len(shown)
    if hidden:
        shown.append(f"{hidden:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest known word, or "" if none is close."""
    by_lowercase = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(word.casefold(), by_lowercase, n=1)
    return f' Did you mean "{by_lowercase[matches[0]]}"?' if matches else ""
