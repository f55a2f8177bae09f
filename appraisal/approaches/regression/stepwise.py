"""Stepwise, forward and backward selection, by the sweep operator on the correlation matrix.

A block of k columns is tested by F = (change in R² / k) / ((1 − R²) / df), where R² and the
residual degrees of freedom df are those of the model that includes the block.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from appraisal.approaches.regression.constraints import free_levels
from appraisal.approaches.regression.design import RegressionDesign
from appraisal.approaches.regression.matrix import coefficient_names
from appraisal.approaches.results import ExcludedVariable, SelectionStep
from appraisal.arrays import FloatArray, IntArray

_MIN_TOLERANCE = 1e-4  # a column cannot enter if the model explains all but this share of it


@dataclass
class _VariableBlock:
    """Columns of the R factor that enter and leave the model together."""

    name: str
    columns: list[int]
    forced: bool


class _SweptMatrix:
    """The correlations of [X y], with the columns that are in the model swept out of the rest."""

    def __init__(self, r: FloatArray, constant: bool, sales: int) -> None:
        centered = r[int(constant) :]
        norms = np.linalg.norm(centered, axis=0)
        varies = norms > 1e-11 * np.linalg.norm(r, axis=0)
        standardized = centered * varies / np.where(varies, norms, 1)
        self.matrix = standardized.T @ standardized
        self.in_model = np.zeros(len(norms), bool)
        self.total_df = sales - int(constant)
        self.total_squares = float(norms[-1] ** 2)

    @property
    def residual_df(self) -> int:
        return self.total_df - int(self.in_model.sum())

    @property
    def unexplained(self) -> float:
        """1 − R², kept above zero."""
        return max(float(self.matrix[-1, -1]), 1e-30)

    def sweep(self, column: int) -> None:
        """Enter a column, or remove it if it is in the model."""
        row = self.matrix[column].copy()
        pivot = row[column]
        self.matrix -= np.outer(row, row / pivot)
        self.matrix[column] = self.matrix[:, column] = row / abs(pivot)
        self.matrix[column, column] = -1 / pivot
        self.in_model[column] = not self.in_model[column]

    def preview(self, columns: Sequence[int], entering: bool) -> tuple[list[int], float]:
        """Return those of the columns that would enter or leave, and the change in R²."""
        candidates = [column for column in columns if self.in_model[column] != entering]
        submatrix = self.matrix[np.ix_([*candidates, -1], [*candidates, -1])]
        moving = []
        for i, column in enumerate(candidates):
            if not entering or submatrix[i, i] >= _MIN_TOLERANCE:
                submatrix = submatrix - np.outer(submatrix[i], submatrix[i] / submatrix[i, i])
                moving.append(column)
        return moving, abs(float(submatrix[-1, -1] - self.matrix[-1, -1]))

    def f_tests(
        self, blocks: Sequence[_VariableBlock], entering: bool
    ) -> tuple[FloatArray, FloatArray]:
        """Return each block's change in R² and its p-value, which is NaN if it cannot move."""
        # Most blocks are single columns, which are all tested at once.
        first = np.array([block.columns[0] for block in blocks], np.intp)
        pivots = np.abs(self.matrix[first, first])
        in_model = self.in_model[first]
        can_move = ~in_model & (pivots >= _MIN_TOLERANCE) if entering else in_model
        sizes = can_move.astype(np.intp)
        changes = self.matrix[first, -1] ** 2 / np.where(can_move, pivots, 1)
        for i, block in enumerate(blocks):
            if len(block.columns) > 1:
                sizes[i] = changes[i] = 0
                if self.in_model[block.columns].any() != entering:
                    moving, changes[i] = self.preview(block.columns, entering)
                    sizes[i] = len(moving)
        df = self.residual_df - (sizes if entering else 0)
        unexplained = np.maximum(self.unexplained - (changes if entering else 0), 1e-30)
        f = changes / np.maximum(sizes, 1) / unexplained * df
        f = np.where((sizes > 0) & (df > 0), f, np.nan)
        return changes, np.asarray(special.fdtrc(sizes, df, f), np.float64)

    def move(self, action: str, blocks: Sequence[_VariableBlock], entering: bool) -> SelectionStep:
        """Enter or remove the blocks, and return the record of that step."""
        old_unexplained, old_df = self.unexplained, self.residual_df
        for column in self.preview([c for block in blocks for c in block.columns], entering)[0]:
            self.sweep(column)
        change = old_unexplained - self.unexplained
        size = abs(old_df - self.residual_df)
        df = min(old_df, self.residual_df)
        unexplained = self.unexplained if entering else old_unexplained
        f = abs(change) / size / unexplained * df if size and df > 0 else np.nan
        mean_square = self.unexplained / self.residual_df if self.residual_df > 0 else np.nan
        return SelectionStep(
            action=action,
            term=", ".join(block.name for block in blocks),
            r2=1 - self.unexplained,
            adj_r2=1 - mean_square * self.total_df,
            see=float(np.sqrt(mean_square * self.total_squares)),
            r2_change=change,
            f_change=f,
            df=size,
            p=float(special.fdtrc(size, df, f)),
        )

    def excluded(self, columns: list[int], names: Sequence[str]) -> tuple[ExcludedVariable, ...]:
        """Return the statistics that each of those columns would have if it entered next."""
        tolerance = np.maximum(np.diag(self.matrix)[columns], 0)
        variance = np.where(tolerance >= _MIN_TOLERANCE, tolerance, np.nan)
        covariance = self.matrix[columns, -1]
        partial_r = np.clip(covariance / np.sqrt(variance * self.unexplained), -1, 1)
        df = self.residual_df - 1
        t = partial_r * np.sqrt(max(df, 0) / np.maximum(1 - partial_r**2, 1e-30))
        p = 2 * special.stdtr(df, -np.abs(t))
        rows = np.c_[covariance / variance, t, p, partial_r, tolerance].tolist()
        return tuple(ExcludedVariable(names[c], *row) for c, row in zip(columns, rows, strict=True))


def select_variables(
    design: RegressionDesign, r: FloatArray
) -> tuple[IntArray, tuple[SelectionStep, ...], tuple[ExcludedVariable, ...]]:
    """Return the columns of the design's R factor to keep, the steps, and what was excluded."""
    spec = design.spec
    all_names = coefficient_names(design.terms)
    names = [all_names[column] for column in design.free_columns]
    blocks = _variable_blocks(design, names)
    forced = [block for block in blocks if block.forced]
    optional = [block for block in blocks if not block.forced]
    swept = _SweptMatrix(r, spec.constant, len(design))
    steps = []
    if forced:
        steps.append(swept.move("Forced in", forced, entering=True))
    if spec.method == "backward" and optional:
        steps.append(swept.move("Entered", optional, entering=True))
    for _ in range(2 * len(optional)):  # SPSS's cap, which ends any cycle
        if spec.method != "forward":
            p = np.nan_to_num(swept.f_tests(optional, entering=False)[1], nan=-1)
            if p.max() >= spec.remove_p:
                steps.append(swept.move("Removed", [optional[int(p.argmax())]], entering=False))
                continue
        if spec.method == "backward":
            break
        changes, p = swept.f_tests(optional, entering=True)
        best = int(np.lexsort((-changes, p))[0])  # many p underflow to zero, so R² breaks ties
        if not p[best] <= spec.enter_p or swept.unexplained < 1e-14:
            break
        steps.append(swept.move("Entered", [optional[best]], entering=True))
    # A column that failed the tolerance stays with its block, so the fit says why it has no rate.
    selected = [0] if spec.constant else []
    for block in blocks:
        if block.forced or swept.in_model[block.columns].any():
            selected += block.columns
    excluded = sorted(set(range(len(names))) - set(selected))
    return np.array(sorted(selected), np.intp), tuple(steps), swept.excluded(excluded, names)


def _variable_blocks(design: RegressionDesign, names: list[str]) -> list[_VariableBlock]:
    """Return a block for each term as written, or for each binary of a category marked `singly`."""
    position = int(design.spec.constant)
    blocks: dict[tuple[int, int | None], _VariableBlock] = {}
    for term in design.terms:
        options = design.spec.term_options(term.spec_index)
        singly = options.singly and term.base is not None
        title = term.parsed.label if term.levels else term.title
        for level in free_levels(term):
            key = term.spec_index, level if singly else None
            if key not in blocks:
                name = names[position] if singly else title
                blocks[key] = _VariableBlock(name, [], options.force or options.is_constrained)
            elif not term.levels:  # another segment of a spline
                blocks[key].name = design.spec.terms[term.spec_index]
            blocks[key].columns.append(position)
            position += 1
    return list(blocks.values())
