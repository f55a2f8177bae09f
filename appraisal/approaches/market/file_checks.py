"""Check that a market model read from a file is one that a fit could have made."""

import numpy as np
import pyarrow as pa

from appraisal.approaches.market.comparables import ComparableSales
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.tables import OneWayTable
from appraisal.approaches.market.variables import DERIVED_FROM
from appraisal.approaches.model_checks import (
    MAX_EXTENT,
    MAX_MAGNITUDE,
    all_between,
    all_bounded,
    all_distinct,
    require,
)

_MAX_EFFECT = 100  # the log of a factor


def check_market_model(model: MarketModel) -> None:
    """Raise ValueError if any of its numbers is absurd, or its parts do not agree."""
    limits, roles = model.limits, [table.variable.role for table in model.tables]
    require(
        all_between(model.base_value, 1 / MAX_MAGNITUDE, MAX_MAGNITUDE),
        all_between([model.noise_variance, *limits.high], 0, _MAX_EFFECT),
        all_between(limits.low, -_MAX_EFFECT, 0),
        all_between(np.diff([0, *limits.values]), 0, MAX_MAGNITUDE),
        all_between(model.equity_exponent, 0, 1),
        all_bounded(_MAX_EFFECT, *model.grids),
        all_distinct([role for role in roles if role in DERIVED_FROM]),
        "area" not in roles or model.areas,
    )
    for table in model.tables:
        _check_table(table)
    for pair in model.two_way_tables:
        require(pair.rows.table != pair.columns.table)
        for side in (pair.rows, pair.columns):
            size = model.tables[side.table].variable.size
            require(side.table >= 0, all_distinct(side.slots), all_between(side.slots, 0, size - 1))
    if surface := model.surface:
        require(
            surface.effects, all_bounded(_MAX_EFFECT, surface.effects), surface.max_distance >= 0
        )
        require(all_bounded(MAX_EXTENT, surface.centers, list(surface.centroids.values())))
    if model.comparables:
        require(model.specification.id)
        model.comparables.check_untrusted()
        _check_bank(model.comparables)


def _check_table(table: OneWayTable) -> None:
    variable = table.variable
    derived = variable.role in DERIVED_FROM
    require(
        bool(variable.expression) != (derived or variable.role == "area"),
        not derived or (variable.knots and not table.similarity_scores),
        variable.sale_counts,
        all_between(variable.sale_counts, 0, MAX_EXTENT),
        all_distinct(variable.levels),
        all_bounded(_MAX_EFFECT if derived else np.finfo(float).max, variable.knots),
        not (variable.knots and variable.levels) or variable.scale,
        not np.isinf(list(variable.scale.values())).any(),
        all_bounded(
            _MAX_EFFECT,
            table.effects,
            table.posterior_variances,
            table.log_noise,
            table.similarity_scores,
        ),
        min(table.posterior_variances) >= 0,
    )


def _check_bank(bank: ComparableSales) -> None:
    covariance, (sales, cells) = bank.covariance, bank.tables
    near, alike = covariance.rates
    require(
        len(near) == 2,
        len(cells) <= len(sales),
        all_between([*near, *alike, *covariance.variances, covariance.noise], 0, 1e9),
        all_between(bank.distance_unit, 1e-9, MAX_EXTENT),
    )
    kinds = {"key": pa.string(), "parcel": pa.string(), "date": pa.date32()}
    spans = {
        "price": (1 / MAX_MAGNITUDE, MAX_MAGNITUDE),
        "noise": (1e-30, MAX_EXTENT),
        **dict.fromkeys(("miss", "setting"), (-_MAX_EFFECT, _MAX_EFFECT)),
    }
    for table in (sales, cells):
        require(all_distinct(table.column_names))
        for name, column in zip(table.column_names, table.columns, strict=True):
            require(column.type == kinds.get(name, pa.float64()))
            require(
                name in kinds or all_between(column, *spans.get(name, (-MAX_EXTENT, MAX_EXTENT)))
            )
    require(not sales["key"].null_count)
