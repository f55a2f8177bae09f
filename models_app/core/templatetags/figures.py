"""Template filters that print figures as the rest of the product does."""

import math
from collections.abc import Callable
from typing import Any

from django import template

from appraisal import formatting
from appraisal.tables.limits import MAX_BYTES

register = template.Library()


def _register(name: str, show: Callable[..., str]) -> None:
    def shown(number: Any, argument: Any = None) -> str:
        if number is None or number == "" or not math.isfinite(number):
            return formatting.NO_FIGURE
        return show(number) if argument is None else show(number, argument)

    register.filter(name, shown)


def _money(amount: float) -> str:
    return formatting.dollars(amount) if abs(amount) >= 1000 else formatting.dollar_rate(amount)


_register("fixed", formatting.fixed)
_register("quantity", formatting.quantity)
_register("rate", formatting.rate)
_register("dollars", formatting.dollars)
_register("dollar_rate", formatting.dollar_rate)
_register("count", formatting.pluralize)
_register("p_value", lambda p: "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0"))
_register(
    "signed", lambda n, places: ("+" if round(n, places) > 0 else "") + formatting.fixed(n, places)
)
_register("percent", lambda n: f"{n:+z.1%}".replace("-", formatting.MINUS))
_register("money", _money)
_register("size", lambda n: _money(abs(n)))
register.simple_tag(lambda: MAX_BYTES, name="upload_limit")
_register("squares", lambda n: formatting.fixed(n) if n >= 1e6 else formatting.rate(n))
# With enough decimals that an owner's calculator gives the same dollar.
_register("precise", lambda n: formatting.fixed(n, 4).rstrip("0").rstrip("."))
_register("unit_rate", lambda n, quantity: formatting.dollars(n, 1 + len(f"{abs(quantity):.0f}")))
register.filter("drawn", lambda figure: sum(len(t["x"]) for t in figure["data"] if "text" in t))
_register("amount", lambda n: formatting.fixed(n) if abs(n) >= 10_000 else formatting.quantity(n))
_register("share", lambda n: f"{n:.1%}")
register.filter("amounts", lambda lines: sum(line.amount for line in lines))
register.filter("kind", lambda kind: "yes/no" if kind == "boolean" else kind)
