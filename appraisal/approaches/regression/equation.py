"""One fitted equation, additive, multiplicative or hybrid, and the line items that it gives."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special
from scipy.linalg import lapack

from appraisal import formatting
from appraisal.approaches.protocol import Estimate, Line
from appraisal.approaches.regression import hybrid
from appraisal.approaches.regression.matrix import Matrix, first_slots, slot_names
from appraisal.arrays import FloatArray
from appraisal.formula.flags import (
    EXTRAPOLATION_CODES,
    Flag,
    FlagCode,
    Severity,
    flagged,
)
from appraisal.formula.response import Response, Scale
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import label
from appraisal.formula.term_options import PARTS
from appraisal.formula.terms import Term, ones

TYPICAL = "A typical property"


@dataclass(frozen=True)
class Alias:
    """A slot that got no rate, because in the sales it was this combination of other slots."""

    slot: int
    weights: dict[int, float]


@dataclass(frozen=True)
class Equation:
    terms: tuple[Term, ...]
    constant: bool
    rates: tuple[float, ...]  # by slot; zero where a rate was not estimated
    covariance: tuple[float, ...]  # of the rates: the lower triangle, row by row
    aliases: tuple[Alias, ...]
    see: float  # in the dependent variable's own unit
    residual_df: int
    level: float = 1  # corrects the return from logarithms or powers to dollars
    most_variance: float | None = None  # of any sale's fitted value

    def __post_init__(self) -> None:
        slots = first_slots(self.terms)[-1]
        named = [slot for alias in self.aliases for slot in (alias.slot, *alias.weights)]
        if (
            len(slot_names(self.terms)) != slots
            or (len(self.rates), len(self.covariance)) != (slots, slots * (slots + 1) // 2)
            or not all(0 <= slot < slots for slot in named)
            or not all(0 <= to < len(t.levels) for t in self.terms for to in t.merged.values())
            or not np.isfinite([*self.rates, self.see, self.level]).all()
            or self.residual_df < 1
        ):
            raise ValueError("the rates do not match the terms")

    @property
    def is_hybrid(self) -> bool:
        return any(term.part for term in self.terms)

    @cached_property
    def covariance_matrix(self) -> FloatArray:
        matrix = np.zeros((len(self.rates),) * 2)
        if not any(self.covariance):  # fitted without ranges
            return matrix
        matrix[np.tri(len(matrix), dtype=bool)] = self.covariance
        return matrix + np.tril(matrix, -1).T

    @cached_property
    def typical(self) -> tuple[float, ...]:
        """For each term, a round quantity near the sales' mean; 0 for a binary or a category.

        The mean sale is where a fitted value varies least, so the covariance says where it is.
        """
        covariance, starts = self.covariance_matrix, first_slots(self.terms)
        known = np.flatnonzero(np.diag(covariance)[1:] > 0) + 1
        scale, means = np.sqrt(np.diag(covariance)[known]), np.zeros(len(self.rates))
        correlation = covariance[np.ix_(known, known)] / np.outer(scale, scale)
        means[known] = -_solved(correlation, covariance[known, 0] / scale) / scale
        return tuple(
            0 if term.binary else _round_quantity(term, float(means[start:stop].sum()))
            for term, start, stop in zip(self.terms, starts, starts[1:], strict=False)
        )

    def fitted(self, matrix: Matrix) -> FloatArray:
        """In the dependent variable's unit."""
        rates = np.array(self.rates)
        return (
            hybrid.work_out(self.terms, matrix, rates).total
            if self.is_hybrid
            else matrix.times(rates)
        )

    def slopes(self, matrix: Matrix) -> Matrix:
        return (
            hybrid.derivatives(self.terms, matrix, np.array(self.rates))
            if self.is_hybrid
            else matrix
        )

    def place(self, scope: Scope) -> tuple[Matrix, list[Flag]]:
        applied = [term.apply(scope) for term in self.terms]
        matrix = Matrix.of(self.terms, [placed for placed, _ in applied], len(scope.table))
        return matrix, [flag for _, flags in applied for flag in flags]

    def estimate(self, scope: Scope, response: Response, ranges: bool = True) -> Estimate:
        matrix, flags = self.place(scope)
        scale, more = response.bind(scope)
        fitted, slopes = self.fitted(matrix), self.slopes(matrix)
        variance = slopes.quadratic(self.covariance_matrix) if ranges else np.zeros(len(matrix))
        t = float(special.stdtrit(self.residual_df, 0.95))
        for_one, for_mean = t * np.sqrt(self.see**2 + variance), t * np.sqrt(variance)
        flags += [*more, *self._unsupported(slopes)]
        lines = self._in_dollars(self._steps(matrix), scale, response)
        columns = {
            "low": scale.to_dollars(fitted - for_one),
            "high": scale.to_dollars(fitted + for_one),
            "mean_low": scale.to_dollars(fitted - for_mean) * self.level,
            "mean_high": scale.to_dollars(fitted + for_mean) * self.level,
        }
        if self.is_hybrid:
            land = hybrid.work_out(self.terms, matrix, np.array(self.rates)).side("land")
            with np.errstate(all="ignore"):
                columns["land"] = scale.to_dollars(fitted) * self.level * land / fitted
        return Estimate(lines, [*flags, *self._unusual(variance, flags)], columns)

    def _steps(self, matrix: Matrix) -> list[Line]:
        """What each term adds to the dependent variable."""
        rates = np.array(self.rates)
        about: list[tuple[str, tuple[str, ...], str]] = [
            ("Constant", (), "other" if self.is_hybrid else "")
        ]
        about += [(term.title, term.level_names, term.part or "") for term in self.terms]
        values = (
            hybrid.exponents(self.terms, matrix, rates) if self.is_hybrid else matrix.amounts(rates)
        )
        lines = [
            Line(
                title, levels, placed.slot, placed.quantity, placed.pick(rates[start:]), value, part
            )
            for (title, levels, part), start, placed, value in zip(
                about, matrix.starts, matrix.placements, values, strict=False
            )
        ][0 if self.constant else 1 :]
        return _with_factors_applied(lines) if self.is_hybrid else lines

    def _in_dollars(self, steps: list[Line], scale: Scale, response: Response) -> list[Line]:
        """A ladder: each line is the change in dollars that its term makes to those before it."""
        if not response.steps:
            return steps
        size, per = len(steps[0].amount), "".join(f" × {label(n)}" for n in response.nodes)
        if response.linear:
            units = scale.to_dollars(ones(size))
            return [
                replace(
                    s,
                    term=s.term if s.factor else s.term + per,
                    amount=s.amount * units,
                    quantity=s.quantity * (1 if s.factor else units),
                )
                for s in steps
            ]
        if response.logged and self.constant and not self.is_hybrid:
            steps = self._from_a_typical_property(steps)
        lines, running = [], np.zeros(size)
        before = running if self.constant else scale.to_dollars(running)
        if not self.constant:
            lines.append(Line(f"Start{per}", (), None, ones(size), before, before))
        for step in steps:
            running = running + step.amount
            after = scale.to_dollars(running)
            multiplies = response.logged and bool(lines) and not self.is_hybrid
            rate = (
                np.exp(np.minimum(step.amount, 300))
                if multiplies
                else step.rate
                if lines
                else after
            )
            title, factor = step.term + per * (not lines), multiplies or step.factor
            lines.append(replace(step, term=title, rate=rate, amount=after - before, factor=factor))
            before = after
        level = Line(
            "Level",
            (),
            None,
            ones(size),
            ones(size) * self.level,
            before * (self.level - 1),
            factor=True,
        )
        return [*lines, level]

    def _from_a_typical_property(self, steps: list[Line]) -> list[Line]:
        """The constant alone is the price of one square foot built in the year 0."""
        start, *rest = steps
        moved = 0.0
        for at, (term, first, typical) in enumerate(
            zip(self.terms, first_slots(self.terms), self.typical, strict=False)
        ):
            if typical:
                usual, step = int(np.argmax(term.sales)), rest[at]
                moved += (amount := self.rates[first + usual] * typical)
                shown = formatting.quantity(math.exp(typical) if term.is_log else typical)
                against = f"typical: {shown}" + (f" at {term.levels[usual]}" if term.levels else "")
                rest[at] = replace(
                    step,
                    levels=tuple(f"{level} ({against})" for level in step.levels) or (against,),
                    slot=np.zeros(len(step.amount), np.intp) if step.slot is None else step.slot,
                    amount=step.amount - amount,
                )
        return [replace(start, term=TYPICAL, amount=start.amount + moved), *rest]

    def _unsupported(self, slopes: Matrix) -> list[Flag]:
        """Parcels that break the pattern which made a slot redundant: its worth is unknown."""
        flags, names = [], slot_names(self.terms) if self.aliases else []
        for alias in self.aliases:
            contrast = np.zeros(len(self.rates))
            contrast[[alias.slot, *alias.weights]] = [-1, *alias.weights.values()]
            size = sum(np.abs(amount) for amount in slopes.amounts(contrast))
            rows = np.flatnonzero(np.abs(slopes.times(contrast)) > 1e-6 * size)
            flags.append(Flag(Severity.WARNING, FlagCode.ALIASED_TERM, rows, names[alias.slot]))
        return flags

    def _unusual(self, variance: FloatArray, flags: list[Flag]) -> list[Flag]:
        """Hidden extrapolation: each quantity is within the sales' range, but not all at once."""
        if self.most_variance is None:
            return []
        said = flagged(
            [flag for flag in flags if flag.code in EXTRAPOLATION_CODES],
            len(variance),
            Severity.WARNING,
        )
        rows = np.flatnonzero((variance > 1.5 * self.most_variance) & ~said)
        return [Flag(Severity.WARNING, FlagCode.UNUSUAL_COMBINATION, rows)]


def _solved(correlation: FloatArray, target: FloatArray) -> FloatArray:
    """Only limits make the matrix singular, and only then is the far slower SVD needed."""
    if len(target):
        factor, solved, failed = lapack.dposv(correlation, target)
        if not failed and np.diag(factor).min() > 1e-4:
            return np.asarray(solved)
    return np.asarray(np.linalg.lstsq(correlation, target)[0])


def _round_quantity(term: Term, mean: float) -> float:
    """To a figure that an owner can read: a whole year, 2 baths, 1,800 square feet."""
    least, most, mean = (
        math.exp(min(each, 300)) if term.is_log else each
        for each in (term.least, term.most, min(max(mean, term.least), term.most))
    )
    size = min(most - least, abs(mean)) or 1
    rounded = round(mean, 1 - math.floor(math.log10(size)) - (1 <= size < 10 and abs(mean) > 1))
    return math.log(rounded) if term.is_log else rounded


def _with_factors_applied(lines: list[Line]) -> list[Line]:
    """Each side's amounts, then its factors, each as the dollars that it adds to the subtotal."""
    ladder: list[Line] = []
    for line in sorted(lines, key=lambda line: PARTS.index(line.part)):
        if line.part.endswith("factor"):
            side = line.part.split()[0]
            subtotal = sum(e.amount for e in ladder if side == "general" or e.part.startswith(side))
            factor = np.exp(np.clip(line.amount, -100, 100))
            line = replace(line, rate=factor, amount=subtotal * (factor - 1), factor=True)
        ladder.append(line)
    return ladder
