"""Numbers and lists as an appraiser reads them."""

import difflib
import math
from collections.abc import Iterable, Sequence

MINUS = "\N{MINUS SIGN}"
NO_FIGURE = "\N{EN DASH}"


def fixed(number: float, places: int = 0) -> str:
    if not math.isfinite(number):
        return NO_FIGURE
    return f"{number:z,.{places}f}".replace("-", MINUS)


def figure(number: float) -> str:
    """A quantity with no idle decimals, and no thousands comma in what may be a year."""
    if 0 < abs(number) < 1:
        return f"{number:.4g}".replace("-", MINUS)
    text = fixed(number, 2).rstrip("0").rstrip(".")
    return text.replace(",", "") if 1700 <= number <= 2100 and number % 1 == 0 else text


def rate(number: float) -> str:
    """A coefficient, to the cent or to four significant digits, whichever says more."""
    if not math.isfinite(number) or number == 0 or abs(number) >= 10:
        return fixed(number, 2)
    return fixed(number, min(3 - math.floor(math.log10(abs(number))), 12))


def dollars(amount: float, places: int = 0) -> str:
    return _with_dollar_sign(fixed(amount, places))


def dollar_rate(amount: float) -> str:
    return _with_dollar_sign(rate(amount))


def _with_dollar_sign(text: str) -> str:
    return text if text == NO_FIGURE else f"${text}".replace(f"${MINUS}", f"{MINUS}$")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Sequence[str], most: int = 6, total: int | None = None) -> str:
    """`a, b and c`, cut short after `most` of `total` items."""
    shown = list(items[:most])
    more = (len(items) if total is None else total) - len(shown)
    if more:
        shown.append(f"{more:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append, or nothing when no known word is close."""
    by_case = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), by_case, n=1)
    return f' Did you mean "{by_case[close[0]]}"?' if close else ""
