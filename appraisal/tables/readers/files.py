"""Read a user's file, whatever its name says that it is."""

from pathlib import Path

from appraisal.errors import AppraisalError
from appraisal.tables.limits import check_bytes
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers import archive, typed_files
from appraisal.tables.readers.delimited import read_delimited
from appraisal.tables.readers.fixed_width import read_fixed_width
from appraisal.tables.readers.grid import to_table
from appraisal.tables.readers.workbook import read_workbook
from appraisal.tables.table import Table

_WORKBOOKS = (archive.SIGNATURE, b"\xd0\xcf\x11\xe0")


def read_table(source: Path | str | bytes, options: ReadOptions | None = None) -> Table:
    """Read a path, or a file's content."""
    options = options or ReadOptions()
    check_bytes(len(source) if isinstance(source, bytes) else Path(source).stat().st_size)
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    content, options, notes = archive.unpack(content, options)
    if not content:
        raise AppraisalError("The file is empty. Export it again.")
    if typed_reader := typed_files.reader_for(content):
        table = typed_reader(content, options)
    elif content.startswith(_WORKBOOKS):
        table = to_table(read_workbook(content, options), options)
    else:
        reader = read_fixed_width if options.layout else read_delimited
        table = to_table(reader(content, options), options)
    return table.renamed(options.names).noting(notes)


def is_text(start: bytes) -> bool:
    return not (typed_files.reader_for(start) or start.startswith(_WORKBOOKS))
