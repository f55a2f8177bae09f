"""Which two-way tables are worth fitting."""

from itertools import combinations

import numpy as np

from appraisal.approaches.market.posterior import Crossing, Part
from appraisal.approaches.market.priors import SIDE_SHAPES
from appraisal.arrays import FloatArray

_ROWS_AT_ONCE = 8_192
_USUAL_SIZE, _USUAL_VARIANCE = 0.05, 3e-5


def likeliest(
    sizes: dict[Part, float], misses: FloatArray, precision: FloatArray, most: int
) -> list[Crossing]:
    """By the evidence for each pair alone in what the tables have missed so far."""
    if len(sides := list(sizes)) < 2:
        return []
    cross = np.zeros((len(sides) * SIDE_SHAPES,) * 2)
    gram = np.zeros((len(sides) * SIDE_SHAPES**2,) * 2)
    for rows in np.array_split(np.arange(len(misses)), len(misses) // _ROWS_AT_ONCE + 1):
        shapes = np.zeros((len(sides), SIDE_SHAPES, len(rows)), np.float32)
        for lines, side in zip(shapes, sides, strict=True):
            lines[: side.root.shape[1]] = side.columns(rows, {})[1]
        flat = shapes.reshape(-1, len(rows))
        cross += (flat * (misses * precision)[rows].astype(np.float32)) @ flat.T
        shapes *= precision[rows].astype(np.float32) ** 0.25
        products = (shapes[:, :, None] * shapes[:, None]).reshape(-1, len(rows))
        gram += products @ products.T
    first, second = np.transpose(list(combinations(range(len(sides)), 2)))
    pulls = cross.reshape((len(sides), SIDE_SHAPES) * 2)[first, :, second].reshape(len(first), -1)
    grams = gram.reshape((len(sides), SIDE_SHAPES, SIDE_SHAPES) * 2)[first, :, :, second]
    weights, axes = np.linalg.eigh(grams.swapaxes(2, 3).reshape(len(first), SIDE_SHAPES**2, -1))
    pulls, weights = np.einsum("pij,pi->pj", axes, pulls), weights.clip(0)
    # Things that matter much alone are expected to matter more together.
    relative = np.array(list(sizes.values())).clip(0.003) / _USUAL_SIZE
    usual = _USUAL_VARIANCE * np.prod(relative[[first, second]], axis=0) ** 1.2
    variances = np.multiply.outer([1, 10], usual)[..., None]
    evidence = (pulls**2 / (weights + 1 / variances) - np.log1p(weights * variances)).sum(axis=2)
    best = np.argsort(-evidence.max(axis=0), kind="stable")[:most]
    return [Crossing(sides[first[at]], sides[second[at]], usual[at]) for at in best]
