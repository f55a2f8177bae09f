"""The additive form: value = constant + the sum of rate × quantity."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from appraisal import wording
from appraisal.arrays import FloatArray, IntArray
from appraisal.calibration import least_squares
from appraisal.calibration.basis import Basis, basis_of
from appraisal.calibration.design import Design, first_slots, make_design, slot_names
from appraisal.calibration.interface import Calibration, Clause, Estimate, LevelRate, Line, total_of
from appraisal.calibration.regression_tables import anova_table, coefficient_table
from appraisal.calibration.results import report, sales_used
from appraisal.errors import AppraisalError
from appraisal.formula.flags import Flag
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Name, label
from appraisal.formula.terms import Placement, Term
from appraisal.progress import Progress
from appraisal.specification import Specification
from appraisal.tables.dates import date_of
from appraisal.tables.table import Table


@dataclass(frozen=True)
class Alias:
    """A slot that got no rate, because in the sales it was this combination of other slots."""

    slot: int
    weights: dict[int, float]


@dataclass(frozen=True)
class AdditiveModel:
    specification: Specification
    valuation_date: dt.date | None
    basis: Basis
    terms: tuple[Term, ...]
    rates: tuple[float, ...]  # by slot; zero where a rate was not estimated
    covariance: tuple[float, ...]  # of the rates: the lower triangle, row by row
    aliases: tuple[Alias, ...]
    see: float
    residual_df: int

    def __post_init__(self) -> None:
        slots = first_slots(self.terms)[-1]
        named = [slot for alias in self.aliases for slot in (alias.slot, *alias.weights)]
        if (
            len(slot_names(self.terms)) != slots
            or (len(self.rates), len(self.covariance)) != (slots, slots * (slots + 1) // 2)
            or not all(0 <= slot < slots for slot in named)
            or not np.isfinite([*self.rates, *self.covariance, self.see]).all()
            or self.residual_df < 1
        ):
            raise ValueError("the rates do not match the terms")

    def estimate(self, scope: Scope) -> Estimate:
        placements, flags = zip(*(term.apply(scope) for term in self.terms), strict=True)
        margin = float(special.stdtrit(self.residual_df, 0.95)) * np.sqrt(
            self._variance(placements)
        )
        doubts = [flag for alias in self.aliases for flag in self._unsupported(alias, placements)]
        flat = [flag for found in flags for flag in found]
        return Estimate(self.lines(placements), flat + doubts, margin, margin)

    def lines(self, placements: Sequence[Placement], rates: FloatArray | None = None) -> list[Line]:
        rates = np.array(self.rates) if rates is None else rates
        ones = np.ones(len(placements[0].quantity))
        base = ones * rates[0]
        lines = [Line("Constant", (), ones.astype(np.int8), ones, base, base)]
        for start, term, placed in zip(self._starts, self.terms, placements, strict=False):
            rate = rates[start:][placed.slot] if term.levels else ones * rates[start]
            amount = rate * placed.quantity
            lines.append(
                Line(term.shape.label, term.levels, placed.slot, placed.quantity, rate, amount)
            )
        return lines if self.specification.constant else lines[1:]

    def equation(self) -> list[Clause]:
        left_out = {alias.slot for alias in self.aliases}
        clauses = [Clause("to start with (the constant)", self.rates[0])]
        for start, term in zip(self._starts, self.terms, strict=False):
            levels = tuple(
                LevelRate(
                    level,
                    self.rates[start + at],
                    term.sales[at],
                    "base" if at == term.base else "left out" if start + at in left_out else "",
                )
                for at, level in enumerate(term.levels)
            )
            if levels or start not in left_out:
                clauses.append(
                    Clause(_in_words(term), None if levels else self.rates[start], levels)
                )
        return clauses if self.specification.constant else clauses[1:]

    @cached_property
    def _starts(self) -> list[int]:
        return first_slots(self.terms)

    @cached_property
    def _covariance(self) -> FloatArray:
        matrix = np.zeros((len(self.rates),) * 2)
        matrix[np.tril_indices(len(matrix))] = self.covariance
        return matrix + np.tril(matrix, -1).T

    def _variance(self, placements: Sequence[Placement]) -> FloatArray:
        """Of one parcel's price about its value: SEE² + x'Cx, without ever forming all of x."""
        plain, quantities = [0], [np.ones(len(placements[0].quantity))]
        tabled: list[tuple[IntArray, FloatArray]] = []
        for start, term, placed in zip(self._starts, self.terms, placements, strict=False):
            if term.levels:
                tabled.append((start + placed.slot, placed.quantity))
            else:
                plain.append(start)
                quantities.append(placed.quantity)
        x, against_plain = np.column_stack(quantities), self._covariance[:, plain]
        weighted = x @ against_plain[plain]
        variance = np.zeros(len(x))
        for at, (slot, quantity) in enumerate(tabled):
            weighted += against_plain.take(slot, axis=0) * (2 * quantity)[:, None]
            variance += np.diag(self._covariance)[slot] * quantity**2
            for other_slot, other_quantity in tabled[:at]:
                variance += 2 * self._covariance[slot, other_slot] * quantity * other_quantity
        variance += np.einsum("ij,ij->i", weighted, x)
        return self.see**2 + np.maximum(variance, 0)

    def _unsupported(self, alias: Alias, placements: Sequence[Placement]) -> list[Flag]:
        """Parcels that break the pattern which made a slot redundant: its worth is unknown."""
        contrast = np.zeros(len(self.rates))
        contrast[[alias.slot, *alias.weights]] = [-1, *alias.weights.values()]
        lines = self.lines(placements, contrast)
        size = sum(np.abs(line.amount) for line in lines)
        rows = np.flatnonzero(np.abs(total_of(lines)) > 1e-6 * size)
        name = slot_names(self.terms)[alias.slot]
        cause = f"{name} got no rate from the sales, and this parcel differs from them in it"
        return [Flag("doubt", cause, rows)] if len(rows) else []


def _in_words(term: Term) -> str:
    quantity, by = term.shape.quantity, term.shape.by
    match quantity:
        case None:
            base = term.levels[term.base or 0]
            return f"for its {term.shape.label}, compared with {base}"
        case Call("age", (built,)):
            words = f"for each year of age (from {label(built)})"
        case Call("months_ago"):
            words = "for each month before the valuation date"
        case Name() if term.binary:
            words = f"if it has {label(quantity)}"
        case _:
            words = (
                f"if {label(quantity)}" if term.binary else f"for each unit of {label(quantity)}"
            )
    return f"{words}, at the rate for its {label(by)}" if by else words


def check(table: Table, spec: Specification) -> Design:
    if spec.method != "enter":
        raise AppraisalError(f'The method "{spec.method}" is not available. Use "enter".')
    if spec.group_by:
        raise AppraisalError("group_by is not available. Use category() or rate() for the group.")
    return make_design(table, spec)


def calibrate(table: Table, spec: Specification, progress: Progress) -> Calibration:
    progress(0.05, "Choosing the sales")
    design = check(table, spec)
    sales, free = design.sales, design.free_slots
    solution = least_squares.solve(least_squares.triangle(design.blocks(progress)), spec.constant)
    progress(0.9, "Making the tables")
    anova = anova_table(solution, len(sales.price), spec.constant)
    names, slots = slot_names(design.terms), free[solution.kept]
    rates, covariance = np.zeros(len(names)), np.zeros((len(names),) * 2)
    rates[slots] = solution.coefficients
    covariance[np.ix_(slots, slots)] = solution.unscaled_covariance * anova.residual_mean_square
    aliases = tuple(
        Alias(int(free[column]), {int(slots[at]): weight for at, weight in weights.items()})
        for column, weights in solution.aliases.items()
    )
    model = AdditiveModel(
        specification=spec,
        valuation_date=None if sales.valuation_day is None else date_of(sales.valuation_day),
        basis=basis_of(sales, spec),
        terms=design.terms,
        rates=tuple(rates.tolist()),
        covariance=tuple(covariance[np.tril_indices(len(names))].tolist()),
        aliases=aliases,
        see=float(np.sqrt(anova.residual_mean_square)),
        residual_df=anova.residual_df,
    )
    counts = [len(sales.price), *(n for term in design.terms for n in term.sales)]
    coefficients = coefficient_table(
        solution, anova, [names[slot] for slot in slots], [counts[slot] for slot in slots]
    )
    used = sales_used(sales, total_of(model.lines(design.placements)))
    notes = [*(_why_left_out(alias, names) for alias in aliases), *design.fills]
    return Calibration(model, report(sales, spec, used, anova, coefficients, notes), used)


def _why_left_out(alias: Alias, names: list[str]) -> str:
    others = wording.listing([names[slot] for slot in alias.weights if slot], 4)
    why = (
        f"in these sales it follows exactly from {others}"
        if others
        else "it is the same in every sale"
    )
    return f"{names[alias.slot]} was left out: {why}."
