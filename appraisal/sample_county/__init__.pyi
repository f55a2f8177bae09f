from .generator import make_county as make_county
from .houses import MONTHLY_TREND as MONTHLY_TREND, make_houses as make_houses
from .lesson import (
    PARCEL_ROLES as PARCEL_ROLES,
    SALES_ROLES as SALES_ROLES,
    VALID_SALES as VALID_SALES,
    lesson_steps as lesson_steps,
    true_rates as true_rates,
)
from .other_models import other_specification as other_specification
from .records import VALUATION_DATE as VALUATION_DATE
