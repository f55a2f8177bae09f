from .append import (
    AppendPlan as AppendPlan,
    align_columns as align_columns,
    append_tables as append_tables,
    appended_dictionary as appended_dictionary,
    find_conversions as find_conversions,
    find_partial_columns as find_partial_columns,
    suggest_pad_widths as suggest_pad_widths,
    suggest_renames as suggest_renames,
)
from .audit import (
    SuspectCells as SuspectCells,
    audit_table as audit_table,
    find_suspect_cells as find_suspect_cells,
)
from .edits import (
    BlankFill as BlankFill,
    CellCorrection as CellCorrection,
    ComputedColumn as ComputedColumn,
    Edit as Edit,
    LevelRecode as LevelRecode,
    MarketAreaColumn as MarketAreaColumn,
    count_changed_cells as count_changed_cells,
    median_fill as median_fill,
    source_columns as source_columns,
)
from .join import (
    MAX_JOIN_KEYS as MAX_JOIN_KEYS,
    JoinPlan as JoinPlan,
    join_tables as join_tables,
    match_count_column as match_count_column,
    match_report as match_report,
)
from .join_defaults import (
    MAX_SHORT_NAME as MAX_SHORT_NAME,
    can_sum as can_sum,
    joined_dictionary as joined_dictionary,
    short_name as short_name,
    suggest_join as suggest_join,
)
from .representation import compare_tables as compare_tables, matching_column as matching_column
