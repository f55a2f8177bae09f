"""Findings about single terms."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from appraisal import formatting
from appraisal.approaches.regression.matrix import first_slots
from appraisal.approaches.regression.wording import effect
from appraisal.approaches.results import Coefficient
from appraisal.diagnostics.changes import THIN, Change, merging, replacing
from appraisal.diagnostics.context import Probe
from appraisal.diagnostics.finding import Finding
from appraisal.formula.lags import lags_in
from appraisal.formula.syntax import Call, Name, Number, columns_in, show
from appraisal.formula.terms import OTHER, Placement, Term
from appraisal.preparation.edits import source_columns
from appraisal.tables.names import name_key, suggests

_HIGH_VIF = 10
_MOST_GRADES = 15


def _plain(probe: Probe) -> Iterator[tuple[Term, Coefficient, Placement]]:
    """The terms with one estimated rate, that the appraiser wrote as they stand."""
    found = {each.name: each for each in probe.run.results.coefficients if not each.remark}
    sources = [term.source for term in probe.equation.terms]
    for term, placed in zip(probe.equation.terms, probe.matrix.placements[1:], strict=True):
        if not term.levels and term.title in found and sources.count(term.source) == 1:
            yield term, found[term.title], placed


def _removal(probe: Probe, term: Term) -> Change | None:
    alike = {other.source for other in probe.equation.terms if other.part == term.part}
    if len(probe.spec.terms) == 1 or (term.part in ("building", "land") and len(alike) == 1):
        return None
    return Change.to(replacing(probe.spec, term.source), f"Remove {term.title}")


def is_code(name: str, values: Placement) -> bool:
    whole = not np.any(values.quantity % 1)
    levels = len(np.unique(values.quantity))
    graded = suggests(name, "grade") or suggests(name, "rating")
    return whole and levels > 2 and (suggests(name, "code") or (graded and levels <= _MOST_GRADES))


def codes_as_numbers(probe: Probe) -> Iterator[Finding]:
    for term, found, placed in _plain(probe):
        if isinstance(node := term.shape.quantity, Name) and is_code(node.name, placed):
            binaries = replacing(probe.spec, term.source, merging(show(node)))
            yield Finding(
                "code as a number",
                "worth fixing",
                f"{term.title} is a code, but is used as a number",
                f"Every step from {formatting.quantity(term.least)} to {formatting.quantity(term.most)} is "
                f"made worth the same {found.effect}. Binaries let each level find its own worth.",
                Change.to(binaries, f"Use {term.title} as binaries"),
            )


def _expected_sign(probe: Probe, term: Term) -> int:
    own, divisors = (
        {name_key(name) for node in nodes for name in columns_in(node)}
        for nodes in (term.shape.nodes, probe.spec.response.nodes)
    )
    if own & divisors:  # the price per unit falls with size
        return 0
    match term.shape.quantity:
        case Call("age"):
            return -1
        case (
            Name(name)
            | Call("ln" | "sqrt", (Name(name),))
            | Call("^" | ">", (Name(name), Number()))
        ):
            good = ("size", "grade", "amenity", "year built")
            return -1 if suggests(name, "age") else int(any(suggests(name, each) for each in good))
    return 0


def signs_and_weak_terms(probe: Probe) -> Iterator[Finding]:
    for term, found, _ in _plain(probe):
        if abs(found.t) < 2 and not probe.spec.options_of(term.source).force:
            yield Finding(
                "weak term",
                "note",
                f"The sales cannot tell {term.title}'s rate from zero",
                f"Its t is {formatting.fixed(found.t, 2)}, inside ±2, from "
                f"{formatting.pluralize(found.sales, 'sale')}. If you know its worth, fix its rate.",
                _removal(probe, term),
            )
        elif found.b * _expected_sign(probe, term) < 0:
            yield Finding(
                "sign",
                "worth fixing",
                f"{term.title} has the wrong sign",
                f"Its rate is {found.effect} (t {formatting.fixed(found.t, 1)}), where an owner "
                f"would expect it to {'add to' if found.b < 0 else 'lower'} the value. It is "
                "probably standing in for something that the model lacks.",
                _removal(probe, term),
            )


def collinear_terms(probe: Probe) -> Iterator[Finding]:
    plain = list(_plain(probe)) if probe.spec.constant else []  # uncentred VIFs are always high
    said: set[str] = set()
    for term, found, placed in sorted(plain, key=lambda each: abs(each[1].t)):
        others = [(t, p) for t, _, p in plain if t is not term and np.ptp(p.quantity)]
        if found.vif > _HIGH_VIF and term.title not in said and np.ptp(placed.quantity):
            links = [
                (abs(np.corrcoef(placed.quantity, p.quantity)[0, 1]), t.title) for t, p in others
            ]
            r, partner = max(links, default=(0, ""))
            said.add(partner if r >= 0.7 else "")
            yield Finding(
                "collinear",
                "worth fixing",
                f"{term.title} overlaps with {partner if r >= 0.7 else 'the other terms'}",
                f"Its VIF is {formatting.fixed(found.vif, 1)}, above {_HIGH_VIF}. The values may be "
                "right, but the rates of overlapping terms are unstable and hard to defend.",
                _removal(probe, term),
            )


def curvature(probe: Probe) -> Iterator[Finding]:
    for term, _, placed in _plain(probe):
        node, x = term.shape.quantity, placed.quantity
        straight = isinstance(node, Name) or (isinstance(node, Call) and node.function == "age")
        if node and straight and len(np.unique(x)) > _MOST_GRADES and not term.fixed:
            knots = np.quantile(x[x > x.min()], [0.25, 0.5, 0.75])
            share, p = probe.test(*((Placement(None, np.maximum(x - k, 0)), 1) for k in knots))
            if p < 0.001 and share > 0.01:
                curved = replacing(probe.spec, term.source, f"curve({show(node)})")
                yield Finding(
                    "curvature",
                    "worth fixing",
                    f"The worth of {term.title} is not a straight line",
                    f"Letting it bend would remove about {share:.0%} of the squared error.",
                    Change.to(curved, f"Let {term.title} bend"),
                )


def levels(probe: Probe) -> Iterator[Finding]:
    for start, term in zip(first_slots(probe.equation.terms), probe.equation.terms, strict=False):
        counts = {
            level: n
            for at, (level, n) in enumerate(zip(term.levels, term.sales, strict=False))
            if at not in term.fixed
        }
        thin = [f"{level} ({n})" for level, n in counts.items() if 0 < n < THIN and level != OTHER]
        if thin and term.shape.by and len(thin) < len(term.levels) and term.shape.merge < THIN:
            merged = replacing(probe.spec, term.source, merging(probe.spec.terms[term.source]))
            yield Finding(
                "thin level",
                "worth fixing",
                f"{term.title} has {formatting.pluralize(len(thin), 'level')} with under {THIN} sales",
                f"The rates for {formatting.comma_list(thin)} mostly repeat those few prices.",
                Change.to(merged, f"Merge the thin levels of {term.title}"),
            )
        yield from _out_of_order(
            probe, term, probe.equation.rates[start : start + len(term.levels)]
        )


def _out_of_order(probe: Probe, term: Term, rates: tuple[float, ...]) -> Iterator[Finding]:
    options, by = probe.spec.options_of(term.source), term.shape.by
    graded = isinstance(by, Name) and (suggests(by.name, "grade") or suggests(by.name, "rating"))
    numbered = all(level.replace(".", "", 1).isdecimal() for level in term.levels)
    if not graded or not numbered or len(rates) < 3 or options.order or options.fixed:
        return
    sign = 1 if np.polyfit(range(len(rates)), rates, 1, w=np.sqrt(term.sales))[0] > 0 else -1
    steps = np.diff(rates) * sign
    if steps.min() < 0:
        at, order = int(steps.argmin()), "rising" if sign > 0 else "falling"
        shown = [
            "the base" if n == term.base else effect(probe.spec, term, rates[n])
            for n in (at, at + 1)
        ]
        ordered = replace(options, order="rising" if sign > 0 else "falling")
        spec = replacing(probe.spec, term.source, probe.spec.terms[term.source], options=ordered)
        yield Finding(
            "order",
            "worth fixing",
            f"The levels of {term.title} are out of order",
            f"Level {term.levels[at]} gets {shown[0]} and level {term.levels[at + 1]} gets "
            f"{shown[1]}, against the run of the rest.",
            Change.to(spec, f"Keep {term.title} {order}"),
        )


def leaks(probe: Probe) -> Iterator[Finding]:
    price = {name_key(name) for name in columns_in(probe.spec.response.price)}
    for term, placed in zip(probe.equation.terms, probe.matrix.placements[1:], strict=True):
        if lags_in(term.shape.nodes):
            continue
        names = source_columns(
            [n for node in term.shape.nodes for n in columns_in(node)], probe.spec.edits
        )
        x = placed.quantity
        if price & set(map(name_key, names)):
            why = "It is worked out from the price, which an unsold parcel does not have."
        elif any(
            name == probe.roles.prior_value or suggests(name, "prior value") for name in names
        ):
            why = "A prior value may already reflect these sales, and carries old errors forward."
        elif (
            probe.spec.id
            and len(x) > 30
            and np.ptp(x)
            and np.corrcoef(x, probe.some.price)[0, 1] > 0.985
        ):
            why = "It follows the price almost exactly, as a transfer tax or a mortgage would."
        else:
            continue
        yield Finding(
            "leak", "serious", f"{term.title} may give away the price", why, _removal(probe, term)
        )
