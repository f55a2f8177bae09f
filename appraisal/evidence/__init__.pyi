from .candidate_sales import CandidateSales as CandidateSales
from .columns import find_size_column as find_size_column
from .comparables import (
    MAX_GRID_SALES as MAX_GRID_SALES,
    adjust_typical_sale as adjust_typical_sale,
    build_adjustment_grid as build_adjustment_grid,
)
from .equity import (
    entry_coordinates as entry_coordinates,
    find_equity_comparables as find_equity_comparables,
)
from .line_items import label_line_items as label_line_items
from .parcel import (
    RollParcel as RollParcel,
    entries_sharing_id as entries_sharing_id,
    value_one_parcel as value_one_parcel,
    value_what_if as value_what_if,
)
