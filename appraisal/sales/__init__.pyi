from .class_screen import ClassScreen as ClassScreen
from .description import describe_sample as describe_sample
from .exclusions import sale_key as sale_key
from .outlier_screen import OutlierScreen as OutlierScreen
from .roles import check_roles as check_roles
from .sample import SampleDefinition as SampleDefinition, screen_sales as screen_sales
from .screen_rules import CodesScreen as CodesScreen, RangeScreen as RangeScreen
from .screening import (
    Screen as Screen,
    Screening as Screening,
    apply_screens as apply_screens,
    recode_screen as recode_screen,
    screen_columns as screen_columns,
    screen_order as screen_order,
    screen_transfers as screen_transfers,
)
from .selection import (
    SelectedSales as SelectedSales,
    SelectionProblem as SelectionProblem,
    adjust_for_time as adjust_for_time,
    describe_omissions as describe_omissions,
    describe_strays as describe_strays,
    exclude_sales as exclude_sales,
    import_omissions as import_omissions,
    select_screened as select_screened,
)
from .stray_dates import latest_sale_day as latest_sale_day
from .suggestions import ScreenSuggestion as ScreenSuggestion, suggest_screens as suggest_screens
from .term_preview import TermPreview as TermPreview, preview_term as preview_term
from .transfers import Transfers as Transfers
from .valid_codes import (
    UNQUALIFIED_REASON as UNQUALIFIED_REASON,
    suggest_valid_codes as suggest_valid_codes,
)
