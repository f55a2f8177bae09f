from .column import Column as Column
from .dates import date_to_day as date_to_day, day_to_date as day_to_date
from .encoding import decode_text as decode_text
from .groups import BLANK_GROUP as BLANK_GROUP, rows_by_level as rows_by_level
from .levels import (
    MAX_CATEGORY_LEVELS as MAX_CATEGORY_LEVELS,
    Levels as Levels,
    natural_sort_key as natural_sort_key,
)
from .limits import (
    MAX_FILE_BYTES as MAX_FILE_BYTES,
    MAX_ROWS as MAX_ROWS,
    check_file_size as check_file_size,
)
from .metadata import (
    read_metadata as read_metadata,
    read_run_sales as read_run_sales,
    store_run_sales as store_run_sales,
    with_metadata as with_metadata,
)
from .names import (
    american_spelling as american_spelling,
    name_key as name_key,
)
from .numbers import format_plain_number as format_plain_number
from .options import FixedWidthField as FixedWidthField, ReadOptions as ReadOptions
from .profile import (
    ColumnProfile as ColumnProfile,
    TableProfile as TableProfile,
    profile_column as profile_column,
    profile_table as profile_table,
)
from .readers.archive import ZIP_ERRORS as ZIP_ERRORS, open_zip_member as open_zip_member
from .readers.chunks import CHUNK_BYTES as CHUNK_BYTES, read_in_chunks as read_in_chunks
from .readers.files import read_table as read_table
from .readers.fixed_width import (
    first_lines as first_lines,
    format_layout as format_layout,
    guess_layout as guess_layout,
    needs_layout as needs_layout,
    parse_layout as parse_layout,
)
from .readers.header import HEAD_ROWS as HEAD_ROWS
from .readers.settings_file import (
    MAX_SETTINGS_BYTES as MAX_SETTINGS_BYTES,
    dump_settings as dump_settings,
    read_settings as read_settings,
)
from .storage import open_table as open_table, store_table as store_table
from .table import Table as Table
from .writers.delimited import write_clean_csv as write_clean_csv, write_csv as write_csv
from .writers.xlsx import write_xlsx as write_xlsx
