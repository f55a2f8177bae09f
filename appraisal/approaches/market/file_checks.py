"""Check that a market model read from a file is one that a fit could have made.

The dataclasses check their own shapes. These checks add limits on the numbers, so that valuing
cannot overflow, and agreement between the model's parts. Each raises ValueError.
"""

import numpy as np
import pyarrow as pa

from appraisal.approaches.market.comparables import (
    RESIDUAL_COLUMN,
    SURROUNDINGS_COLUMN,
    ComparableSales,
    point_columns,
)
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.tables import OneWayTable
from appraisal.approaches.market.variables import DERIVED_FROM, TableRole
from appraisal.approaches.model_checks import (
    MAX_EXTENT,
    MAX_MAGNITUDE,
    all_between,
    all_bounded,
    all_distinct,
    require,
)

_MAX_EFFECT = 100  # the log of a factor
_LABEL_TYPES = {"key": pa.string(), "parcel": pa.string(), "date": pa.date32()}
_NUMBER_RANGES = {  # of the comparable sales' other columns; the rest are coordinates
    "price": (1 / MAX_MAGNITUDE, MAX_MAGNITUDE),
    "noise": (1e-30, MAX_EXTENT),
    RESIDUAL_COLUMN: (-_MAX_EFFECT, _MAX_EFFECT),
    SURROUNDINGS_COLUMN: (-_MAX_EFFECT, _MAX_EFFECT),
}


def check_market_model(model: MarketModel) -> None:
    """Raise ValueError if any of its numbers is absurd, or its parts do not agree."""
    roles = [table.variable.role for table in model.tables]
    require(
        all_between(model.base_value, 1 / MAX_MAGNITUDE, MAX_MAGNITUDE),
        all_between([model.noise_variance, *model.limits.high], 0, _MAX_EFFECT),
        all_between(model.limits.low, -_MAX_EFFECT, 0),
        all_between(np.diff([0, *model.limits.values]), 0, MAX_MAGNITUDE),  # in rising order
        all_between(model.equity_exponent, 0, 1),
        all_bounded(_MAX_EFFECT, *model.grids),
        all_distinct([role for role in roles if role in DERIVED_FROM]),
        TableRole.AREA not in roles or model.areas,
    )
    for table in model.tables:
        _check_one_way_table(table)
    for two_way in model.two_way_tables:
        require(two_way.rows.table != two_way.columns.table)
        for margin in (two_way.rows, two_way.columns):
            require(margin.table >= 0, all_distinct(margin.slots))
            require(all_between(margin.slots, 0, model.tables[margin.table].variable.size - 1))
    if surface := model.surface:
        require(surface.effects, all_bounded(_MAX_EFFECT, surface.effects))
        require(all_bounded(MAX_EXTENT, surface.centers, list(surface.centroids.values())))
        require(surface.max_distance >= 0)
    if model.comparables:
        require(all_distinct(model.comparables.key_columns))
        _check_comparable_sales(model.comparables)


def _check_one_way_table(table: OneWayTable) -> None:
    variable = table.variable
    if variable.role in DERIVED_FROM:  # it is looked up by a sum of effects
        require(variable.knots, all_bounded(_MAX_EFFECT, variable.knots))
        require(not variable.expression, not table.similarity_scores)
    else:  # only a market area comes from the map, with no expression
        require(bool(variable.expression) == (variable.role is not TableRole.AREA))
    if variable.knots and variable.levels:  # a grade
        require(variable.scale)
    require(np.isfinite(variable.knots).all(), not np.isinf(list(variable.scale.values())).any())
    require(variable.sale_counts, all_between(variable.sale_counts, 0, MAX_EXTENT))
    require(all_distinct(variable.levels), all_between(table.posterior_variances, 0, _MAX_EFFECT))
    require(all_bounded(_MAX_EFFECT, table.effects, table.log_noise, table.similarity_scores))


def _check_comparable_sales(comparables: ComparableSales) -> None:
    comparables.check_untrusted()  # first, since `tables` unpacks them with no limits
    sales, cells = comparables.tables
    covariance = comparables.covariance
    spatial_rates, similarity_rates = covariance.rates
    parameters = [*spatial_rates, *similarity_rates, *covariance.variances, covariance.noise]
    require(len(spatial_rates) == 2, all_between(parameters, 0, 1e9))
    require(all_between(comparables.distance_unit, 1e-9, MAX_EXTENT))
    coordinates = point_columns(comparables.dimensions)
    required = {*_LABEL_TYPES, "price", "noise", RESIDUAL_COLUMN, *coordinates}
    require(required <= set(sales.column_names), all_distinct(sales.column_names))
    require(cells.column_names == coordinates[:-1])  # a cell's center has no subtotal
    require(0 < len(cells) <= len(sales), not sales["key"].null_count)
    for table in (sales, cells):
        for name, column in zip(table.column_names, table.columns, strict=True):
            require(column.type == _LABEL_TYPES.get(name, pa.float64()))
            if name not in _LABEL_TYPES:
                require(all_between(column, *_NUMBER_RANGES.get(name, (-MAX_EXTENT, MAX_EXTENT))))
