from .scatter import (
    PlotAxis as PlotAxis,
    Scatterplot as Scatterplot,
    column_axis as column_axis,
    fit_scatterplot as fit_scatterplot,
    make_scatterplot as make_scatterplot,
)
from .statistics import (
    STRONG_R as STRONG_R,
    DescriptiveStatistics as DescriptiveStatistics,
    correlation_matrix as correlation_matrix,
    describe_groups as describe_groups,
    describe_values as describe_values,
)
