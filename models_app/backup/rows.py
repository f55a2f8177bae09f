"""A table's rows as lines of JSON, alike for SQLite and PostgreSQL."""

import base64
import datetime as dt
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.db import connection, models, transaction

from models_app.backup.archive import Table

_ROWS_AT_ONCE = 200
_LONGEST_ROW = 2**28


@contextmanager
def snapshot() -> Iterator[None]:
    """One moment of the database, which holds up no writer."""
    connection.ensure_connection()
    sqlite: Any = connection if connection.vendor == "sqlite" else None
    if sqlite:
        usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
    try:
        with transaction.atomic():
            if not sqlite:
                _ask("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    finally:
        if sqlite:
            sqlite.transaction_mode = usual


def columns_of(model: type[models.Model]) -> tuple[str, ...]:
    return tuple(sorted(field.attname for field in model._meta.local_concrete_fields))


def dump_rows(model: type[models.Model], file: IO[bytes]) -> Table:
    columns, count = columns_of(model), 0
    for row in model._base_manager.order_by("pk").values_list(*columns).iterator(_ROWS_AT_ONCE):
        file.write(json.dumps(row, default=_as_text, separators=(",", ":")).encode() + b"\n")
        count += 1
    return Table(model._meta.label_lower, columns, count, _last_id(model))


def _as_text(cell: object) -> str:
    """As the field's to_python reads it. Django's own encoder drops microseconds."""
    if isinstance(cell, bytes | memoryview):
        return base64.b64encode(cell).decode()
    return cell.isoformat() if isinstance(cell, dt.date | dt.time) else str(cell)


def read_rows(model: type[models.Model], table: Table, file: IO[bytes]) -> Iterator[list[Any]]:
    """Each ready to insert."""
    fields = _fields(model, table)
    for _ in range(table.rows):
        yield [
            field.get_db_prep_save(field.to_python(cell), connection)
            for field, cell in zip(fields, json.loads(file.readline(_LONGEST_ROW)), strict=True)
        ]
    if file.read(1):
        raise ValueError(f"{table.model} has more rows than it should")


def insert_rows(model: type[models.Model], table: Table, rows: Iterable[list[Any]]) -> None:
    """Plain INSERTs, since the ORM would set each auto_now field afresh."""
    quoted = connection.ops.quote_name
    names = [quoted(field.column) for field in _fields(model, table)]
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {quoted(model._meta.db_table)} ({', '.join(names)}) "
            f"VALUES ({', '.join(['%s'] * len(names))})",
            rows,  # type: ignore[arg-type]
        )
    if table.last_id:
        _set_last_id(model, table.last_id)


def _fields(model: type[models.Model], table: Table) -> list[Any]:
    fields = {field.attname: field for field in model._meta.local_concrete_fields}
    return [fields[name] for name in table.columns]


def _last_id(model: type[models.Model]) -> int:
    """The highest ever given, so that a new record never takes a deleted one's history."""
    if not (key := model._meta.auto_field):
        return 0
    table = model._meta.db_table
    if connection.vendor == "sqlite":
        given = _ask("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", table)
    else:
        given = _ask(
            "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s)::regclass)",
            table,
            key.column,
        )
    return int(max(given or 0, model._base_manager.aggregate(top=models.Max("pk"))["top"] or 0))


def _set_last_id(model: type[models.Model], last: int) -> None:
    table, key = model._meta.db_table, model._meta.pk.column
    if connection.vendor == "sqlite":
        _ask("DELETE FROM sqlite_sequence WHERE name = %s", table)
        _ask("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", table, last)
    else:
        _ask("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", table, key, last)


def _ask(sql: str, *given: Any) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql, given)
        return cursor.fetchone()[0] if cursor.description else None
