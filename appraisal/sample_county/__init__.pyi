from .generator import (
    MONTHLY_TREND as MONTHLY_TREND,
    VALUATION_DATE as VALUATION_DATE,
    make_county as make_county,
)
from .lesson import (
    PARCEL_ROLES as PARCEL_ROLES,
    SALES_ROLES as SALES_ROLES,
    VALID_SALES as VALID_SALES,
    lesson_steps as lesson_steps,
    true_rates as true_rates,
)
