"""Keep an Arrow table in a file field, as Parquet."""

from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from django.db.models.fields.files import FieldFile

from appraisal import versions
from appraisal.tables import read_metadata, with_metadata
from models_app.jobs.models.job_result import open_field_file, write_field_file


def read_table_file(field: FieldFile, **where: object) -> pa.Table:
    """Return the table, or only its rows in which the named columns equal these values."""
    filters = [(name, "=", value) for name, value in where.items()]
    with open_field_file(field) as file:
        table = pq.read_table(file, filters=filters) if where else pq.ParquetFile(file).read()
    read_metadata(table.schema, versions.TABLE)
    return table.replace_schema_metadata()


def write_table_file(field: FieldFile, table: pa.Table) -> None:
    options = {"use_dictionary": False, "compression": "lz4", "row_group_size": 2**14}
    table = with_metadata(table, versions.TABLE)
    write_field_file(field, "table.parquet", partial(pq.write_table, table, **options))
