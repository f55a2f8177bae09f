"""Make a Table from data that already has types: an Arrow table or a pandas frame."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.dictionary.names import names_a_date, names_a_parcel_id
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.inference import LocaleHints, infer_column
from appraisal.tables.names import unique_column_names
from appraisal.tables.options import ReadOptions
from appraisal.tables.table import Table
from appraisal.tables.text import trim_and_encode


def as_table(data: Table | pd.DataFrame) -> Table:
    """Convert a pandas frame to a Table. A Table is returned unchanged."""
    if isinstance(data, Table):
        return data
    columns = [
        pa.array(series.astype("str") if series.dtype == object else series, from_pandas=True)
        for _, series in data.items()
    ]
    return table_from_arrow(pa.table(columns, names=list(map(str, data.columns))), ReadOptions())


def table_from_arrow(arrow: pa.Table, options: ReadOptions) -> Table:
    """Convert an Arrow table. Floats stay numbers, and the rest is typed as if read from text."""
    names = unique_column_names(arrow.column_names, arrow.num_columns)

    def load(name: str) -> Column:
        cells = arrow.column(names.index(name)).combine_chunks()
        if pa.types.is_floating(cells.type):
            values = np.asarray(cells.cast(pa.float64()))
            column = Column(name, "number", np.where(np.isfinite(values), values, np.nan))
            if name not in options.types and not (names_a_parcel_id(name) or names_a_date(name)):
                return column
            cells = column.text
        try:
            text = pc.replace_substring(cells.cast(pa.string()), "\0", "")
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise AppraisalError(f"{name} holds {cells.type}, not single values.") from error
        return infer_column(name, trim_and_encode(text), LocaleHints(options))

    return Table(tuple(names), np.arange(arrow.num_rows) + 1, load)
