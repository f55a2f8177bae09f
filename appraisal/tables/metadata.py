"""A format's version, and what else goes with a stored table, in the footer of its Parquet."""

import json
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from appraisal import versions

_KEY = b"appraisal"


def stamped(table: pa.Table, form: versions.StoredFormat, **about: object) -> pa.Table:
    return table.replace_schema_metadata({_KEY: json.dumps(form.stamp | about)})


def read_stamp(footer: pa.Schema | pq.FileMetaData, form: versions.StoredFormat) -> dict[str, Any]:
    """Refuses a newer version."""
    return form.opened(json.loads((footer.metadata or {}).get(_KEY, "{}")))


def store_sales(sales: pd.DataFrame, file: IO[bytes]) -> None:
    table = pa.Table.from_pandas(sales)
    footer = table.schema.metadata | stamped(table, versions.RUN_SALES).schema.metadata
    pq.write_table(table.replace_schema_metadata(footer), file)


def read_sales(file: IO[bytes], columns: list[str] | None) -> pd.DataFrame:
    read_stamp(pq.read_schema(file), versions.RUN_SALES)
    return pd.read_parquet(file, columns=columns)
