from .forecasting import forecast as forecast, has_lags as has_lags
from .outcomes import ValueStatus as ValueStatus
from .sources import ColumnSource as ColumnSource
from .time_terms import (
    has_time_terms as has_time_terms,
    index_from_time_terms as index_from_time_terms,
)
from .totals import ValuationTotals as ValuationTotals, compute_totals as compute_totals
from .values import chunk_size_multiple as chunk_size_multiple, write_values as write_values
