"""Read a user's file. Its content decides the format, and its name is ignored."""

from pathlib import Path

from appraisal.errors import AppraisalError
from appraisal.tables.frames import table_from_arrow
from appraisal.tables.limits import check_file_size, check_has_rows
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.archive import ZIP_SIGNATURE, extract_from_zip
from appraisal.tables.readers.delimited import read_delimited
from appraisal.tables.readers.fixed_width import read_fixed_width
from appraisal.tables.readers.grid import table_from_grid
from appraisal.tables.readers.isolated.dbase import is_dbase, read_dbase
from appraisal.tables.readers.isolated.runner import run_isolated
from appraisal.tables.readers.isolated.sheets import XLS_SIGNATURE
from appraisal.tables.readers.isolated.spss import parse_spss
from appraisal.tables.readers.workbook import read_workbook
from appraisal.tables.table import Table

_PARQUET = b"PAR1\x15"
_SPSS = (b"$FL2@(#)", b"$FL3@(#)")
_WORKBOOKS = (ZIP_SIGNATURE, XLS_SIGNATURE)


def read_table(source: Path | str | bytes, options: ReadOptions | None = None) -> Table:
    """Read a table from a path, or from a file's content."""
    options = options or ReadOptions()
    check_file_size(len(source) if isinstance(source, bytes) else Path(source).stat().st_size)
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    content, options, notes = extract_from_zip(content, options)
    if not content:
        raise AppraisalError("The file is empty. Export it again.")
    if content.startswith(_WORKBOOKS):
        table = table_from_grid(read_workbook(content, options), options)
    elif is_text(content):
        read_grid = read_fixed_width if options.layout else read_delimited
        table = table_from_grid(read_grid(content, options), options)
    else:
        table = _read_typed_file(content, options)
    return table.with_names(options.names).with_notes(notes)


def is_text(start: bytes) -> bool:
    """Return whether a file's first bytes are those of no known binary format."""
    return not (start.startswith((_PARQUET, *_SPSS, *_WORKBOOKS)) or is_dbase(start))


def _read_typed_file(content: bytes, options: ReadOptions) -> Table:
    """Read Parquet, SPSS or dBase, whose columns have names and types of their own."""
    notes: list[str] = []
    if content.startswith(_PARQUET):
        from appraisal.tables.readers.isolated.parquet import read_parquet  # slow to load

        arrow = read_parquet(content)
    elif content.startswith(_SPSS):
        [arrow] = run_isolated("SPSS file", parse_spss, content)
    else:
        arrow, notes = read_dbase(content)
    check_has_rows(len(arrow))
    return table_from_arrow(arrow, options).with_notes(notes)
