from .fitted_trend import (
    FittedTrend as FittedTrend,
    fits_own_trend as fits_own_trend,
    measure_fitted_trend as measure_fitted_trend,
)
from .forecasting import forecast as forecast, has_lags as has_lags
from .outcomes import ValueStatus as ValueStatus
from .sources import ColumnSource as ColumnSource
from .totals import ValuationTotals as ValuationTotals, compute_totals as compute_totals
from .values import chunk_size_multiple as chunk_size_multiple, write_values as write_values
