"""Choose the two-way tables to fit, by the Bayes factor of each pair of margins alone.

For a pair's tensor-product design X, weights W and a prior variance v, rotate X'WX to its
eigenvalues, and X'W @ residuals to the matching scores. Then:

    evidence = 2 ln(Bayes factor) = Σ scores² / (eigenvalues + 1 / v) − ln(1 + eigenvalues × v)

The residuals are leave-one-out errors, and W holds their precisions. A pair's evidence is the
larger of those at its v and at 10v.
"""

from itertools import combinations

import numpy as np

from appraisal.approaches.market.posterior import InteractionTerm, SmoothTerm
from appraisal.approaches.market.priors import MARGIN_RANK
from appraisal.arrays import FloatArray

_ROWS_PER_BATCH = 8_192
_REFERENCE_SD = 0.05  # if both margins' main effects have this standard deviation,
_REFERENCE_VARIANCE = 3e-5  # their interaction has this prior variance


def select_interactions(
    effect_sds: dict[SmoothTerm, float], residuals: FloatArray, weights: FloatArray, count: int
) -> list[InteractionTerm]:
    """Return the `count` best pairs. `effect_sds` has the size of each margin's main effect."""
    margins = list(effect_sds)
    n, rank = len(margins), MARGIN_RANK
    if n < 2:
        return []
    # Two matrix products give X'W @ residuals and X'WX for all the pairs at once.
    moments = np.zeros((n * rank, n * rank))
    grams = np.zeros((n * rank**2, n * rank**2))
    for rows in np.array_split(np.arange(len(residuals)), len(residuals) // _ROWS_PER_BATCH + 1):
        design = np.zeros((n, rank, len(rows)), np.float32)
        for index, margin in enumerate(margins):
            design[index, : margin.basis.shape[1]] = margin.design(rows, {})[1]
        columns = design.reshape(-1, len(rows))
        moments += (columns * (residuals * weights)[rows].astype(np.float32)) @ columns.T
        design *= weights[rows].astype(np.float32) ** 0.25  # X'WX multiplies four of these
        products = (design[:, :, None] * design[:, None]).reshape(-1, len(rows))
        grams += products @ products.T
    first, second = np.transpose(list(combinations(range(n), 2)))
    pair_moments = moments.reshape(n, rank, n, rank)[first, :, second].reshape(len(first), -1)
    pair_grams = grams.reshape(n, rank, rank, n, rank, rank)[first, :, :, second].swapaxes(2, 3)
    eigenvalues, eigenvectors = np.linalg.eigh(pair_grams.reshape(len(first), rank**2, -1))
    eigenvalues = eigenvalues.clip(0)
    scores = np.einsum("pij,pi->pj", eigenvectors, pair_moments)
    # Effect heredity: variables with large main effects are expected to interact more.
    relative_sds = np.array(list(effect_sds.values())).clip(0.003) / _REFERENCE_SD
    priors = _REFERENCE_VARIANCE * np.prod(relative_sds[[first, second]], axis=0) ** 1.2
    v = np.multiply.outer([1, 10], priors)[..., None]
    evidence = (scores**2 / (eigenvalues + 1 / v) - np.log1p(eigenvalues * v)).sum(axis=2)
    best = np.argsort(-evidence.max(axis=0), kind="stable")[:count]
    return [InteractionTerm(margins[first[i]], margins[second[i]], priors[i]) for i in best]
