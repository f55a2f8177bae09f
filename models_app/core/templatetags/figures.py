"""Template filters that format figures as the rest of the product does."""

import math
from collections.abc import Callable
from typing import Any

from django import template

from appraisal import formatting
from appraisal.tables import MAX_FILE_BYTES

register = template.Library()


def _number_filter(name: str, format_number: Callable[..., str]) -> None:
    """Register a filter that shows a dash for a missing or infinite number."""

    def render(number: Any, argument: Any = None) -> str:
        if number is None or number == "" or not math.isfinite(number):
            return formatting.NO_FIGURE
        return format_number(number) if argument is None else format_number(number, argument)

    register.filter(name, render)


def _money(amount: float) -> str:
    return formatting.dollars(amount) if abs(amount) >= 1000 else formatting.dollar_rate(amount)


def _signed(number: float, places: int) -> str:
    sign = "+" if round(number, places) > 0 else ""
    return sign + formatting.fixed(number, places)


_number_filter("fixed", formatting.fixed)
_number_filter("quantity", formatting.quantity)
_number_filter("rate", formatting.rate)
_number_filter("dollars", formatting.dollars)
_number_filter("count", formatting.pluralize)
_number_filter("signed", _signed)
_number_filter("money", _money)
_number_filter("abs_money", lambda amount: _money(abs(amount)))
_number_filter("p_value", lambda p: "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0"))
_number_filter("percent", lambda change: f"{change:+z.1%}".replace("-", formatting.MINUS))
_number_filter("share", lambda share: f"{share:.1%}")
_number_filter("sum_of_squares", lambda n: formatting.fixed(n) if n >= 1e6 else formatting.rate(n))
# These two show enough decimals that an owner's calculator gives the same dollar.
_number_filter("precise", lambda number: formatting.fixed(number, 4).rstrip("0").rstrip("."))
_number_filter(
    "unit_rate", lambda rate, units: formatting.dollars(rate, 1 + len(f"{abs(units):.0f}"))
)
register.filter("total_amount", lambda line_items: sum(item.amount for item in line_items))
register.filter("type_label", lambda kind: "yes/no" if kind == "boolean" else kind)
register.simple_tag(lambda: MAX_FILE_BYTES, name="upload_limit")


@register.filter
def point_count(figure: dict[str, Any]) -> int:
    """Return the number of labeled points that a Plotly figure draws."""
    return sum(len(trace["x"]) for trace in figure["data"] if "text" in trace)
