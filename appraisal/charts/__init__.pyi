from .calibration import error_progression as error_progression, fit_progression as fit_progression
from .diagnostics import (
    actual_against_predicted as actual_against_predicted,
    quantile_plot as quantile_plot,
    residual_histogram as residual_histogram,
    residual_map as residual_map,
    residuals_against as residuals_against,
    residuals_against_predicted as residuals_against_predicted,
)
from .exploration import (
    MILLISECONDS_PER_DAY as MILLISECONDS_PER_DAY,
    box_figure as box_figure,
    correlation_figure as correlation_figure,
    histogram_figure as histogram_figure,
    levels_figure as levels_figure,
    map_figure as map_figure,
    scatter_figure as scatter_figure,
)
from .figure import Figure as Figure
from .locator import build_locator_map as build_locator_map
from .market import (
    location_map as location_map,
    market_areas_map as market_areas_map,
    table_figure as table_figure,
    two_way_figure as two_way_figure,
)
from .roll import roll_map as roll_map
from .trends import time_index_figure as time_index_figure
