"""A run beside its sales, to ask what its residuals still hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, special
from scipy.linalg import lapack

from appraisal.approaches.forms import form_named
from appraisal.approaches.protocol import Calibration
from appraisal.approaches.regression.equation import Equation
from appraisal.approaches.regression.least_squares import inverse_of
from appraisal.approaches.regression.matrix import Matrix
from appraisal.approaches.regression.model import RegressionModel
from appraisal.arrays import FloatArray, IntArray
from appraisal.formula.terms import Placement
from appraisal.sales.roles import Roles
from appraisal.sales.selection import Selection
from appraisal.specification import Specification
from appraisal.tables.table import Table

MOST_SALES = 30_000  # more would only slow what is a first look
_LEAST_PIVOT = 1e-10


@dataclass(frozen=True)
class Probe:
    run: Calibration
    sales: Selection
    roles: Roles

    @classmethod
    def of(cls, run: Calibration, table: Table, roles: Roles) -> "Probe":
        spec = run.model.specification
        return cls(run, form_named(spec.form).sales(table, spec), roles)

    @property
    def is_regression(self) -> bool:
        """Findings, suggestions and refits are about terms that the appraiser chose."""
        return isinstance(self.run.model, RegressionModel)

    @property
    def spec(self) -> Specification:
        return self.run.model.specification

    @property
    def equation(self) -> Equation:
        assert isinstance(self.run.model, RegressionModel)
        return self.run.model.pooled

    @cached_property
    def rows(self) -> IntArray:
        return np.unique(
            np.linspace(0, len(self.sales) - 1, min(len(self.sales), MOST_SALES), dtype=np.intp)
        )

    @cached_property
    def some(self) -> Selection:
        return self.sales.take(self.rows)

    @cached_property
    def matrix(self) -> Matrix:
        return self.equation.place(self.some.scope())[0]

    @cached_property
    def _projection(self) -> tuple[Any, FloatArray, FloatArray]:
        slopes = self.equation.slopes(self.matrix)
        parts = [
            _columns(placed, stop - start)
            for placed, start, stop in zip(
                slopes.placements, slopes.starts, slopes.starts[1:], strict=False
            )
        ]
        x = sparse.hstack(parts[0 if self.spec.constant else 1 :], format="csc")
        root = _inverse_root((x.T @ x).toarray())
        residuals = self.run.sales["residual"].to_numpy()[self.rows]
        return x, root, residuals - x @ (root @ (root.T @ (x.T @ residuals)))

    def test(self, *placements: tuple[Placement, int]) -> tuple[float, float]:
        """The share of the error that these columns would remove, beyond chance; and its p."""
        x, root, residuals = self._projection
        z = sparse.hstack([_columns(*each) for each in placements], format="csc")
        shared, own = root.T @ (x.T @ z).toarray(), (z.T @ z).toarray()
        fresh = _inverse_root(own - shared.T @ shared, np.diag(own))
        gain, total = (
            float(np.sum((fresh.T @ (z.T @ residuals)) ** 2)),
            float(residuals @ residuals),
        )
        added, df = fresh.shape[1], len(residuals) - root.shape[1] - fresh.shape[1]
        if not added or df < 1 or gain >= total:
            return 0, 1
        noise = (total - gain) / df
        return (gain - 2 * added * noise) / total, float(
            special.fdtrc(added, df, gain / added / noise)
        )


def _columns(placed: Placement, slots: int) -> Any:
    size = len(placed.quantity)
    slot = np.zeros(size, np.intp) if placed.slot is None else placed.slot
    return sparse.csr_array(
        (np.nan_to_num(placed.quantity), slot, np.arange(size + 1)), shape=(size, slots)
    )


def _inverse_root(gram: FloatArray, squares: FloatArray | None = None) -> FloatArray:
    """Times its transpose, a generalised inverse. It has a column for each real dimension."""
    squares = np.diag(gram) if squares is None else squares
    scale = 1 / np.sqrt(np.where(squares > 0, squares, 1))
    scaled = gram * scale * scale[:, None]
    factor, order, rank, _ = lapack.dpstrf(scaled, tol=_LEAST_PIVOT)
    rank *= np.diag(scaled).max() > _LEAST_PIVOT  # LAPACK takes any first pivot above zero
    root = np.zeros((len(gram), rank))
    root[order[:rank] - 1] = inverse_of(np.triu(factor[:rank, :rank]))
    return np.asarray(root * scale[:, None])
