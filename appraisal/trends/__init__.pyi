from .adjustment import (
    ALL_AREAS as ALL_AREAS,
    TIME_METHODS as TIME_METHODS,
    TimeAdjustment as TimeAdjustment,
    TimeIndex as TimeIndex,
    parse_time_factors as parse_time_factors,
)
from .suggestion import (
    alternative_time_methods as alternative_time_methods,
    suggest_trend_controls as suggest_trend_controls,
)
