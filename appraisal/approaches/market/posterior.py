"""All the tables' unknowns at once, each table as smooth as the sales say that it should be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import cholesky, lapack

from appraisal.approaches.market.priors import Kind, Roots
from appraisal.approaches.market.residual_model import Misses
from appraisal.approaches.market.variables import Position
from appraisal.approaches.regression.least_squares import Solution, within_limits
from appraisal.arrays import FloatArray, IntArray

FIRST_VARIANCES = {"slope": 2e-3, "bend": 3e-4, "level": 1e-3, "surface": 0.03}
_PASSES = 3
_DRAWS = 8
_WIDE = 64


@dataclass(frozen=True, eq=False)
class Part:
    """One table's unknowns."""

    position: Position
    roots: Roots
    least_variance: float = 1e-10

    @cached_property
    def root(self) -> FloatArray:
        return np.hstack([root for _, root in self.roots])

    @cached_property
    def _by_unknown(self) -> Any:
        return self.root.astype(np.float32).T

    @property
    def groups(self) -> list[tuple[Kind, int]]:
        return [(kind, root.shape[1]) for kind, root in self.roots]

    def columns(self, rows: IntArray, seen: "Seen") -> tuple[IntArray, Any]:
        """The unknowns that these sales touch, and a line for each. Most levels lie elsewhere."""
        if self not in seen:
            position, root = self.position.take(rows), self._by_unknown
            touched = np.arange(len(root))
            if len(root) > _WIDE and len(position.slots) == 1:
                touched = np.flatnonzero(self.root[np.unique(position.slots)].any(axis=0))
                root = root[touched]
            seen[self] = touched, np.ascontiguousarray(position.look(root))
        return seen[self]


@dataclass(frozen=True, eq=False)
class Crossing:
    """A two-way table's unknowns: each shape of one side times each shape of the other."""

    first: Part
    second: Part
    usual_variance: float = 1e-4
    least_variance: float = 1e-10

    @property
    def groups(self) -> list[tuple[Kind, int]]:
        return [("two-way", self.first.root.shape[1] * self.second.root.shape[1])]

    def columns(self, rows: IntArray, seen: "Seen") -> tuple[IntArray, Any]:
        first, second = (side.columns(rows, seen)[1] for side in (self.first, self.second))
        return np.arange(len(first) * len(second)), (first[:, None] * second).reshape(-1, len(rows))

    def grid(self, unknowns: FloatArray) -> FloatArray:
        return self.first.root @ unknowns.reshape(self.first.root.shape[1], -1) @ self.second.root.T


Seen: TypeAlias = dict[Part, tuple[IntArray, Any]]  # columns already made for the rows in hand
Unknowns: TypeAlias = Part | Crossing
Variances: TypeAlias = dict[tuple[Unknowns, int], float]


@dataclass(frozen=True)
class Posterior:
    spans: dict[Unknowns, slice]  # the constant comes before them all
    solution: Solution
    freedom: dict[Unknowns, float]  # effective degrees of freedom

    @property
    def constant(self) -> float:
        return float(self.solution.coefficients[0])

    @property
    def crossings(self) -> list[Crossing]:
        return [part for part in self.spans if isinstance(part, Crossing)]

    def of(self, part: Unknowns) -> FloatArray:
        return self.solution.coefficients[self.spans[part]]

    def effects(self, part: Part) -> FloatArray:
        return part.root @ self.of(part)

    def t(self, part: Part) -> float:
        """Of a curve's straight slope."""
        at = self.spans[part].start
        return float(self.solution.coefficients[at] / np.linalg.norm(self.solution.root[at]))

    def fitted(self, sales: int) -> FloatArray:
        total = np.full(sales, self.constant)
        for part in self.spans:
            if isinstance(part, Part):
                total += part.position.look(self.effects(part))
            else:
                total += part.first.position.look_with(
                    part.second.position, part.grid(self.of(part))
                )
        return total

    def row(self, weights: dict[Unknowns, FloatArray]) -> FloatArray:
        row = np.zeros(len(self.solution.coefficients))
        for part, own in weights.items():
            row[self.spans[part]] = own
        return row

    def within(self, rows: Sequence[FloatArray], floors: Sequence[float]) -> "Posterior":
        return replace(
            self, solution=within_limits(self.solution, np.array(rows), np.array(floors))
        )

    @cached_property
    def _draws(self) -> Any:
        root = self.solution.root
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (root.shape[1], _DRAWS))
        return (root @ signs / np.sqrt(_DRAWS)).astype(np.float32)

    def draws(self, rows: IntArray) -> FloatArray:
        """Possible errors in these sales' table values. Their squares total the variance."""
        touched, columns = _design(self.spans, rows)
        return np.asarray(columns.T @ self._draws[touched], np.float64)


def _design(
    spans: dict[Unknowns, slice], rows: IntArray, *more: FloatArray
) -> tuple[IntArray, Any]:
    seen: Seen = {}
    found = [part.columns(rows, seen) for part in spans]
    touched = [own + span.start for (own, _), span in zip(found, spans.values(), strict=True)]
    lines = [np.ones((1, len(rows))), *(columns for _, columns in found), *more]
    return np.concatenate([[0], *touched]), np.concatenate(lines, dtype=np.float32)


def fit_parts(
    parts: Sequence[Unknowns], y: FloatArray, misses: Misses, variances: Variances, passes: int = 3
) -> Posterior:
    """Fellner-Schall updates set the variances, which are kept for the next fit to start from."""
    ends = np.cumsum([1, *(sum(size for _, size in part.groups) for part in parts)]).tolist()
    spans = {part: slice(*span) for part, span in zip(parts, pairwise(ends), strict=True)}
    size, gram = ends[-1], np.zeros((ends[-1] + 1,) * 2)
    for blocks in misses.chunks():
        rows = misses.rows[blocks].ravel()
        touched, columns = _design(spans, rows, y[None, rows])
        whitened, touched = misses.whiten(columns, blocks), np.append(touched, size)
        gram[np.ix_(touched, touched) if len(touched) <= size else ...] += whitened @ whitened.T
    np.einsum("ii->i", gram)[:] *= 1 + 1e-6  # above the rounding of single precision
    keys = [(part, at) for part in parts for at in range(len(part.groups))]
    kinds = np.array([part.groups[at][0] for part, at in keys])
    group = np.repeat(np.arange(len(keys)), [part.groups[at][1] for part, at in keys])
    floors = np.array([part.least_variance for part, _ in keys])
    usual = np.array(
        [
            part.usual_variance if isinstance(part, Crossing) else FIRST_VARIANCES[kind]
            for (part, _), kind in zip(keys, kinds.tolist(), strict=True)
        ]
    )
    spread = np.array(
        [variances.get(key, first) for key, first in zip(keys, usual.tolist(), strict=True)]
    )
    scale, inner, cross = 1.0, gram[:-1, :-1], gram[-1, :-1]
    for done in range(_PASSES + 1):
        spread = np.maximum(spread, floors)
        prior = np.append(1, spread[group])
        upper = cholesky((inner + np.diag(scale / prior)).T, overwrite_a=True, check_finite=False)
        root = lapack.dtrtri(upper, overwrite_c=1)[0]
        unknowns = root @ (cross @ root)
        root *= np.sqrt(scale)
        freedom = np.bincount(
            group, (1 - np.einsum("ij,ij->i", root, root) / prior)[1:], len(keys)
        ).clip(1e-9)
        if done < _PASSES:
            missed = gram[-1, -1] - 2 * unknowns @ cross + unknowns @ inner @ unknowns
            scale = max(missed / max(len(y) - freedom.sum() - 1, 1), 0.05)
            spread = _updated(
                np.bincount(group, unknowns[1:] ** 2, len(keys)), freedom, kinds, usual.copy()
            )
    variances.update(zip(keys, spread.tolist(), strict=True))
    by_part = dict.fromkeys(parts, 0.0)
    for (part, _), own in zip(keys, freedom.tolist(), strict=True):
        by_part[part] += own
    solution = Solution(
        kept=np.arange(size),
        coefficients=unknowns,
        make_root=lambda: root,
        column_squares=np.diag(inner),
        residual_squares=0,
        aliases={},
    )
    return Posterior(spans, solution, by_part)


def _updated(squares: Any, freedom: FloatArray, kinds: Any, usual: FloatArray) -> FloatArray:
    """Each variance leans on the others of its kind, so that one lucky column does not run away."""
    for kind in FIRST_VARIANCES.keys() & kinds.tolist():
        own = kinds == kind
        logs = np.log(squares[own] / freedom[own] + 1e-9)
        usual[own] = np.exp(np.average(logs, weights=np.minimum(freedom[own], 1)))
    updated: FloatArray = np.minimum((squares + usual) / (freedom + 1), 4)
    return updated
