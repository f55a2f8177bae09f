from .adjustment import (
    ALL_AREAS as ALL_AREAS,
    TIME_METHODS as TIME_METHODS,
    TimeAdjustment as TimeAdjustment,
    TimeIndex as TimeIndex,
    alternative_time_methods as alternative_time_methods,
    parse_time_factors as parse_time_factors,
    suggest_trend_controls as suggest_trend_controls,
)
from .checks import (
    ReversedTrendError as ReversedTrendError,
    check_direction as check_direction,
    find_disagreements as find_disagreements,
)
