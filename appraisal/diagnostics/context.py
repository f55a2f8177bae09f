"""A run together with its sales, which is what every diagnostic starts from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from scipy.linalg import lapack

from appraisal.approaches.least_squares import invert_triangular
from appraisal.approaches.protocol import Calibration
from appraisal.approaches.regression.equation import RegressionEquation
from appraisal.approaches.regression.matrix import DesignMatrix
from appraisal.approaches.regression.model import RegressionModel
from appraisal.arrays import FloatArray, IntArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.formula.terms import EncodedTerm, ModelTerm
from appraisal.sales.selection import SelectedSales, restore_sales
from appraisal.specification import Specification
from appraisal.tables.table import Table

_MAX_SALES = 30_000  # more would only slow what is a first look
_MIN_PIVOT = 1e-10


@dataclass(frozen=True)
class DiagnosticContext:
    """A run, the sales that it used, and a dictionary of all their columns."""

    run: Calibration
    sales: SelectedSales
    dictionary: DataDictionary

    @classmethod
    def for_run(cls, run: Calibration, table: Table, dictionary: DataDictionary) -> Self:
        """Return the context of a run on `table`. Its own definitions outrank the dictionary's."""
        model, rows = run.model, run.sales["row"].to_numpy()
        spec = model.specification
        dictionary = dictionary.updated(spec.columns)
        if spec.columns:  # a model with no dictionary was fitted to the cells as they are written
            spec = replace(spec, columns=dictionary.columns)
        transfers = spec.read_transfers(table)
        date, index = model.valuation_date, model.basis.time_index
        sales = restore_sales(transfers, rows, date, run.results.omissions, index)
        return cls(run, sales, dictionary)

    @property
    def is_regression(self) -> bool:
        """Only a regression, whose terms the appraiser chose, has suggestions and most findings."""
        return isinstance(self.run.model, RegressionModel)

    @property
    def spec(self) -> Specification:
        return self.run.model.specification

    @property
    def equation(self) -> RegressionEquation:
        assert isinstance(self.run.model, RegressionModel)
        return self.run.model.pooled

    @cached_property
    def _subsample_rows(self) -> IntArray:
        size = len(self.sales)
        return np.unique(np.linspace(0, size - 1, min(size, _MAX_SALES), dtype=np.intp))

    @cached_property
    def subsample(self) -> SelectedSales:
        """Evenly spaced sales, for the slower checks. It is all of them unless they are many."""
        return self.sales.take(self._subsample_rows)

    @cached_property
    def _matrix(self) -> DesignMatrix:
        return self.equation.design_matrix(self.subsample.evaluator())[0]

    def term_quantities(self) -> Iterator[tuple[ModelTerm, FloatArray]]:
        """Yield each term of the equation, with its quantities in the subsample."""
        quantities = [encoding.quantity for encoding in self._matrix.encodings[1:]]
        return zip(self.equation.terms, quantities, strict=True)

    @cached_property
    def _projection(self) -> tuple[Any, FloatArray, FloatArray]:
        """The subsample's sparse X, the inverse root of X'X, and residuals orthogonal to X."""
        spans = self.equation.jacobian(self._matrix).spans()
        terms = [(encoding, stop - start) for start, stop, encoding in spans]
        x = _sparse_matrix(terms if self.spec.constant else terms[1:])
        root = _inverse_root((x.T @ x).toarray())
        residuals = self.run.sales["residual"].to_numpy()[self._subsample_rows]
        return x, root, residuals - x @ (root @ (root.T @ (x.T @ residuals)))

    def added_variable_test(self, terms: Sequence[tuple[EncodedTerm, int]]) -> tuple[float, float]:
        """Test new terms, each passed with its number of columns, without a refit.

        Return the share of the RSS that they would remove, less Mallows's penalty of 2 × MSE for
        each column, and the p-value of their partial F test.
        """
        x, root, residuals = self._projection
        z = _sparse_matrix(terms)
        gram = (z.T @ z).toarray()
        overlap = root.T @ (x.T @ z).toarray()
        z_root = _inverse_root(gram - overlap.T @ overlap, np.diag(gram))  # with X projected out
        reduction = float(np.sum((z_root.T @ (z.T @ residuals)) ** 2))
        rss = float(residuals @ residuals)
        added = z_root.shape[1]
        df = len(residuals) - root.shape[1] - added
        if not added or df < 1 or reduction >= rss:
            return 0, 1
        mse = (rss - reduction) / df
        p = float(special.fdtrc(added, df, reduction / added / mse))
        return (reduction - 2 * added * mse) / rss, p


def _sparse_matrix(terms: Sequence[tuple[EncodedTerm, int]]) -> Any:
    blocks = []
    for encoding, width in terms:
        size = len(encoding.quantity)
        levels = encoding.level_index
        columns = np.zeros(size, np.intp) if levels is None else levels
        data = np.nan_to_num(encoding.quantity)
        blocks.append(sparse.csr_array((data, columns, np.arange(size + 1)), shape=(size, width)))
    return sparse.hstack(blocks, format="csc")


def _inverse_root(gram: FloatArray, squares: FloatArray | None = None) -> FloatArray:
    """Return L, where LL' is a generalized inverse, by pivoted Cholesky. Its width is the rank.

    Pivots are measured against the columns' sums of `squares`, which default to the diagonal.
    """
    squares = np.diag(gram) if squares is None else squares
    scale = 1 / np.sqrt(np.where(squares > 0, squares, 1))
    scaled = gram * scale * scale[:, None]
    factor, order, rank, _ = lapack.dpstrf(scaled, tol=_MIN_PIVOT)
    if not np.diag(scaled).max() > _MIN_PIVOT:  # LAPACK accepts any first pivot above zero
        rank = 0
    root = np.zeros((len(gram), rank))
    root[order[:rank] - 1] = invert_triangular(np.triu(factor[:rank, :rank]))
    return np.asarray(root * scale[:, None])
