"""Look into an xlsx file's XML for what calamine does not give: formats and stray blank cells.

A sheet is searched with patterns, since parsing its XML in Python takes ten times as long.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import cache
from typing import TypeAlias
from xml.etree import ElementTree

from appraisal.tables.readers.archive import open_zip_member
from appraisal.tables.readers.isolated.id_formats import IdFormat, parse_id_format

Position: TypeAlias = tuple[int, int]  # a row and a column, from 0

_BLOCK_BYTES = 2**22
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)"')
_BLANK_TEXT = rb"<is><t[^>]*>\s*</t></is>|<is><t[^>]*/></is>|(?:<f>[^<]*</f>)?(?:<v>\s*</v>|<v/>)"


def is_xlsx(content: bytes) -> bool:
    if not content.startswith(b"PK"):
        return False
    return "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(content)).namelist()


def without_stray_blanks(content: bytes) -> bytes:
    """Return the workbook without the cells of blank text in any sheet that they may stretch.

    Calamine allocates a sheet's whole rectangle, so one such cell in column XFD takes gigabytes.
    """
    archive = zipfile.ZipFile(io.BytesIO(content))
    stretched = [path for path in _sheet_paths(archive).values() if _is_sparse(archive, path)]
    if not stretched:
        return content
    strings = _parse(archive, "xl/sharedStrings.xml").iterfind("{*}si")
    blanks = {b"%d" % n for n, item in enumerate(strings) if not "".join(item.itertext()).strip()}
    cell = re.compile(rb'<c r="[^>]*(?:(?<!/)>(?:%s)| t="s"[^>/]*><v>(\d+)</v>)</c>' % _BLANK_TEXT)

    def keep_unless_blank(match: re.Match[bytes]) -> bytes:
        return b"" if match[1] is None or match[1] in blanks else match[0]

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as copy:
        for path in dict.fromkeys(archive.namelist()):
            data = _read(archive, path)
            copy.writestr(path, cell.sub(keep_unless_blank, data) if path in stretched else data)
    return file.getvalue()


def _is_sparse(archive: zipfile.ZipFile, path: str) -> bool:
    """Return whether a sheet spans more cells than it has bytes."""
    with open_zip_member(archive, path) as member:
        corner = _DIMENSION.search(member.read(4096))
    cells = (_column_index(corner[1]) + 1) * int(corner[2]) if corner else 0
    return cells > archive.getinfo(path).file_size


def id_cells(content: bytes, sheet_name: str) -> Iterator[tuple[int, int, IdFormat]]:
    """Yield the row, column and format of each of the sheet's cells that has an id format."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    formats = _id_formats_by_style(archive)
    path = _sheet_paths(archive).get(sheet_name)
    if not formats or not path:
        return
    styles = b"|".join(formats)
    cell = re.compile(rb'c r="([A-Z]{1,3})(\d+)"(?: t="n")? s="(%s)"' % styles)
    for letters, row, style in _search(archive, path, cell):
        yield int(row) - 1, _column_index(letters), formats[style]


def merged_ranges(content: bytes, sheet_name: str) -> list[tuple[Position, Position]]:
    """Return the sheet's merged ranges, for which calamine would parse it a second time."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    path = _sheet_paths(archive).get(sheet_name)
    return [
        ((int(top) - 1, _column_index(left)), (int(bottom) - 1, _column_index(right)))
        for left, top, right, bottom in (_search(archive, path, _MERGED) if path else ())
    ]


def _search(
    archive: zipfile.ZipFile, path: str, pattern: re.Pattern[bytes]
) -> Iterator[tuple[bytes, ...]]:
    """Yield the groups of each match within a tag, without holding the whole part in memory."""
    rest = b""
    with open_zip_member(archive, path) as member:
        while block := member.read(_BLOCK_BYTES):
            whole_tags, _, rest = (rest + block).rpartition(b">")
            yield from pattern.findall(whole_tags)


def _id_formats_by_style(archive: zipfile.ZipFile) -> dict[bytes, IdFormat]:
    styles = _parse(archive, "xl/styles.xml")
    formats = {
        element.get("numFmtId"): parse_id_format(element.get("formatCode", ""))
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (formats.get(style.get("numFmtId")) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % index: id_format for index, id_format in enumerate(used) if id_format}


def _sheet_paths(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the path of each sheet's XML, by the sheet's name."""
    links = _parse(archive, "xl/_rels/workbook.xml.rels")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    members = set(archive.namelist())
    paths = {}
    for sheet in _parse(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        path = "xl/" + targets.get(link, "").removeprefix("/").removeprefix("xl/")
        if path in members:
            paths[sheet.get("name", "")] = path
    return paths


def _parse(archive: zipfile.ZipFile, path: str) -> ElementTree.Element:
    """Return a part's root element, which is empty if the workbook has no such part."""
    if path not in archive.namelist():
        return ElementTree.Element("missing")
    return ElementTree.fromstring(_read(archive, path))


def _read(archive: zipfile.ZipFile, path: str) -> bytes:
    with open_zip_member(archive, path) as member:
        return member.read()


@cache
def _column_index(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number - 1
