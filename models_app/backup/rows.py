"""Dump and load a table's rows as JSON lines, in the same form for SQLite and PostgreSQL."""

import base64
import datetime as dt
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.db import connection, models, transaction

from models_app.backup.archive import TableDump

_CHUNK_ROWS = 200
_MAX_ROW_BYTES = 2**28


@contextmanager
def read_snapshot() -> Iterator[None]:
    """Open a transaction that sees the database at one moment, and blocks no writer."""
    if connection.vendor == "postgresql":
        with transaction.atomic():
            _execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        return
    sqlite: Any = connection
    sqlite.ensure_connection()
    previous_mode = sqlite.transaction_mode
    sqlite.transaction_mode = "DEFERRED"
    try:
        with transaction.atomic():
            yield
    finally:
        sqlite.transaction_mode = previous_mode


def column_names(model: type[models.Model]) -> tuple[str, ...]:
    return tuple(sorted(field.attname for field in model._meta.local_concrete_fields))


def dump_rows(model: type[models.Model], file: IO[bytes]) -> TableDump:
    columns = column_names(model)
    count = 0
    for row in model._base_manager.order_by("pk").values_list(*columns).iterator(_CHUNK_ROWS):
        file.write(json.dumps(row, default=_encode_value, separators=(",", ":")).encode() + b"\n")
        count += 1
    return TableDump(model._meta.label_lower, columns, count, _get_last_id(model))


def _encode_value(value: object) -> str:
    """Return text that the field's `to_python` reads. Django's own encoder drops microseconds."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, dt.date | dt.time) else str(value)


def read_rows(model: type[models.Model], table: TableDump, file: IO[bytes]) -> Iterator[list[Any]]:
    """Yield each row of a dump, as parameters for `insert_rows`."""
    fields = _table_fields(model, table)
    for _ in range(table.rows):
        yield [
            field.get_db_prep_save(field.to_python(value), connection)
            for field, value in zip(fields, json.loads(file.readline(_MAX_ROW_BYTES)), strict=True)
        ]
    if file.read(1):
        raise ValueError(f"{table.model} has more rows than it should")


def insert_rows(model: type[models.Model], table: TableDump, rows: Iterable[list[Any]]) -> None:
    """Insert rows with plain SQL, because the ORM would overwrite each auto_now field."""
    quote = connection.ops.quote_name
    columns = ", ".join(quote(field.column) for field in _table_fields(model, table))
    placeholders = ", ".join(["%s"] * len(table.columns))
    sql = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({placeholders})"
    with connection.cursor() as cursor:
        cursor.executemany(sql, rows)  # type: ignore[arg-type]
    if table.last_id:
        _set_last_id(model, table.last_id)


def _table_fields(model: type[models.Model], table: TableDump) -> list[Any]:
    fields = {field.attname: field for field in model._meta.local_concrete_fields}
    return [fields[name] for name in table.columns]


def _get_last_id(model: type[models.Model]) -> int:
    """Return the highest id ever assigned, so that no new record gets a deleted one's events."""
    if not model._meta.auto_field:
        return 0
    table = model._meta.db_table
    if connection.vendor == "sqlite":
        last_id = _execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", table)
    else:
        sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s)::regclass)"
        last_id = _execute(sql, table, model._meta.auto_field.column)
    return int(max(last_id or 0, model._base_manager.aggregate(top=models.Max("pk"))["top"] or 0))


def _set_last_id(model: type[models.Model], last_id: int) -> None:
    table = model._meta.db_table
    if connection.vendor == "sqlite":
        _execute("DELETE FROM sqlite_sequence WHERE name = %s", table)
        _execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", table, last_id)
    else:
        sql = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
        _execute(sql, table, model._meta.pk.column, last_id)


def _execute(sql: str, *parameters: Any) -> Any:
    """Run a statement, and return the first value of its result if it has one."""
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchone()[0] if cursor.description else None
