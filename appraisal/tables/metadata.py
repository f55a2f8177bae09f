"""The metadata in a stored Parquet file's footer: its format version, and any other facts."""

import json
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from appraisal.versions import RUN_SALES, StoredFormat

_KEY = b"appraisal"


def with_metadata(table: pa.Table, stored_format: StoredFormat, **facts: object) -> pa.Table:
    """Return the table with its metadata replaced by the format's version and the facts."""
    return table.replace_schema_metadata({_KEY: json.dumps(stored_format.stamp | facts)})


def read_metadata(
    footer: pa.Schema | pq.FileMetaData, stored_format: StoredFormat
) -> dict[str, Any]:
    """Return the facts that with_metadata stored. Refuses a newer version of the format."""
    return stored_format.check_and_unstamp(json.loads((footer.metadata or {}).get(_KEY, "{}")))


def store_run_sales(sales: pd.DataFrame, file: IO[bytes]) -> None:
    """Write the sales that a run used, with pandas' metadata as well as the format's version."""
    table = pa.Table.from_pandas(sales)
    metadata = table.schema.metadata | with_metadata(table, RUN_SALES).schema.metadata
    pq.write_table(table.replace_schema_metadata(metadata), file)


def read_run_sales(file: IO[bytes], columns: list[str] | None) -> pd.DataFrame:
    read_metadata(pq.read_schema(file), RUN_SALES)
    return pd.read_parquet(file, columns=columns)
