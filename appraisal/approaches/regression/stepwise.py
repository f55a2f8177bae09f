"""Stepwise, forward and backward selection, by sweeping the correlation matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from appraisal.arrays import FloatArray, IntArray
from appraisal.specification import Specification

LEAST_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Candidate:
    name: str
    columns: tuple[int, ...]  # which enter and leave together
    forced: bool


@dataclass(frozen=True)
class Step:
    action: str
    term: str
    r2: float
    adj_r2: float
    see: float
    r2_change: float
    f_change: float
    df: int
    p: float


@dataclass(frozen=True)
class Excluded:
    name: str
    beta_in: float
    t: float
    p: float
    partial_r: float
    tolerance: float


class _Sweep:
    """Correlations, with y last. The columns that are in have been swept out of the rest."""

    def __init__(self, upper: FloatArray, constant: bool, sales: int) -> None:
        centred = upper[int(constant) :]
        lengths = np.linalg.norm(centred, axis=0)
        varies = lengths > 1e-11 * np.linalg.norm(upper, axis=0)
        scaled = centred * varies / np.where(varies, lengths, 1)
        self.table = scaled.T @ scaled
        self.inside = np.zeros(len(lengths), bool)
        self.total_df, self.total_squares = sales - constant, float(lengths[-1] ** 2)

    @property
    def df(self) -> int:
        return self.total_df - int(self.inside.sum())

    @property
    def unexplained(self) -> float:
        return max(float(self.table[-1, -1]), 1e-30)

    def flip(self, column: int) -> None:
        pivot, line = self.table[column, column], self.table[column].copy()
        self.table -= np.outer(line, line / pivot)
        self.table[column] = self.table[:, column] = line / abs(pivot)
        self.table[column, column] = -1 / pivot
        self.inside[column] ^= True

    def movable(self, columns: Sequence[int], entering: bool) -> tuple[list[int], float]:
        """Those of a block that would move, and the change in R² if they did."""
        chosen = [c for c in columns if self.inside[c] != entering]
        small, moved = self.table[np.ix_([*chosen, -1], [*chosen, -1])], []
        for at, column in enumerate(chosen):
            if not entering or small[at, at] >= LEAST_TOLERANCE:
                small = small - np.outer(small[at], small[at] / small[at, at])
                moved.append(column)
        return moved, abs(float(small[-1, -1] - self.table[-1, -1]))

    def tests(
        self, candidates: Sequence[Candidate], entering: bool
    ) -> tuple[FloatArray, IntArray, FloatArray, FloatArray]:
        """For each candidate: the change in R², its degrees of freedom, F and p."""
        first = np.array([candidate.columns[0] for candidate in candidates], np.intp)
        pivots = np.abs(self.table[first, first])
        sizes = (
            (self.inside[first] != entering) & ((pivots >= LEAST_TOLERANCE) | (not entering))
        ).astype(np.intp)
        changes = self.table[first, -1] ** 2 / np.where(sizes, pivots, 1)
        for at, candidate in enumerate(candidates):
            if len(candidate.columns) > 1:
                entered = bool(self.inside[list(candidate.columns)].any())
                moved, changes[at] = (
                    self.movable(candidate.columns, entering) if entered != entering else ([], 0)
                )
                sizes[at] = len(moved)
        df = self.df - sizes * entering
        possible = (sizes > 0) & (df > 0)
        rest = np.maximum(self.unexplained - changes * entering, 1e-30)
        f = np.where(possible, changes / np.maximum(sizes, 1) / rest * df, np.nan)
        return changes, sizes, f, np.asarray(special.fdtrc(sizes, df, f), np.float64)

    def move(self, action: str, candidates: Sequence[Candidate], entering: bool) -> Step:
        before, df_before = self.unexplained, self.df
        for column in self.movable([c for each in candidates for c in each.columns], entering)[0]:
            self.flip(column)
        change, size = before - self.unexplained, abs(df_before - self.df)
        rest, df = (self.unexplained, self.df) if entering else (before, df_before)
        f = abs(change) / size / rest * df if size and df > 0 else np.nan
        mean_square = self.unexplained / self.df if self.df > 0 else np.nan
        return Step(
            action,
            ", ".join(candidate.name for candidate in candidates),
            1 - self.unexplained,
            1 - mean_square * self.total_df,
            float(np.sqrt(mean_square * self.total_squares)),
            change,
            f,
            size,
            float(special.fdtrc(size, df, f)),
        )

    def excluded(self, columns: Sequence[int], names: Sequence[str]) -> tuple[Excluded, ...]:
        tolerance = np.maximum(np.diag(self.table)[columns], 0)
        usable = np.where(tolerance >= LEAST_TOLERANCE, tolerance, np.nan)
        shared = self.table[columns, -1]
        partial = np.clip(shared / np.sqrt(usable * self.unexplained), -1, 1)
        t = partial * np.sqrt(max(self.df - 1, 0) / np.maximum(1 - partial**2, 1e-30))
        figures = np.c_[
            shared / usable, t, 2 * special.stdtr(self.df - 1, -np.abs(t)), partial, tolerance
        ]
        return tuple(
            Excluded(names[c], *row) for c, row in zip(columns, figures.tolist(), strict=True)
        )


def select(
    upper: FloatArray,
    sales: int,
    candidates: Sequence[Candidate],
    names: Sequence[str],
    spec: Specification,
) -> tuple[IntArray, tuple[Step, ...], tuple[Excluded, ...]]:
    """The columns of the triangle to keep, the history, and the excluded variables."""
    sweep, steps = _Sweep(upper, spec.constant, sales), []
    forced = [candidate for candidate in candidates if candidate.forced]
    optional = [candidate for candidate in candidates if not candidate.forced]
    if forced:
        steps.append(sweep.move("Forced in", forced, True))
    if spec.method == "backward" and optional:
        steps.append(sweep.move("Entered", optional, True))
    for _ in range(2 * len(optional)):  # SPSS's cap, which ends any cycle
        if spec.method != "forward":
            p = np.nan_to_num(sweep.tests(optional, False)[3], nan=-1)
            if p.max() >= spec.remove_p:
                steps.append(sweep.move("Removed", [optional[int(p.argmax())]], False))
                continue
        if spec.method == "backward":
            break
        changes, _, _, p = sweep.tests(optional, True)
        best = int(np.lexsort((-changes, p))[0])  # many p underflow to zero
        if not p[best] <= spec.enter_p or sweep.unexplained < 1e-14:
            break
        steps.append(sweep.move("Entered", [optional[best]], True))
    # What a block lost to the tolerance stays in it, so that the fit says why it has no rate.
    chosen = [
        c
        for each in candidates
        if each.forced or sweep.inside[list(each.columns)].any()
        for c in each.columns
    ]
    left = sorted({c for each in optional for c in each.columns} - set(chosen))
    return (
        np.array([0] * spec.constant + sorted(chosen), np.intp),
        tuple(steps),
        sweep.excluded(left, names),
    )
