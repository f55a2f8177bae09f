"""Excel's Fill Down, for a finished workbook.

XlsxWriter scans and stores each formula anew, which takes most of the time for a long sheet. The
format lets a column share its first row's formula, as Excel's own files do.
"""

import re
import zipfile
from typing import IO

_ROW = re.compile(r'<row r="(\d+)".*?(?=</row>)', re.DOTALL)
_FORMULA = re.compile(r'<c r="([A-Z]+)2"([^>]*)><f>')


def fill_down(workbook: IO[bytes], file: IO[bytes]) -> None:
    """Row 2's formulas go to each later row. They must be to the right of all other cells."""
    with (
        zipfile.ZipFile(workbook) as given,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as filled,
    ):
        for name in given.namelist():
            part = given.read(name)
            filled.writestr(name, _filled(part.decode()) if "worksheets/sheet" in name else part)


def _filled(sheet: str) -> str:
    if not (columns := _FORMULA.findall(sheet)):
        return sheet
    last = max(map(int, _ROW.findall(sheet)))
    followers = ""
    for at, (letters, look) in enumerate(columns):
        cell, shared = f'<c r="{letters}{{0}}"{look}>', f't="shared" si="{at}"'
        first = cell.format(2)
        sheet = sheet.replace(
            f"{first}<f>", f'{first}<f {shared} ref="{letters}2:{letters}{last}">'
        )
        followers += f"{cell}<f {shared}/><v></v></c>"
    return _ROW.sub(lambda row: row[0] + followers.format(row[1]) * (int(row[1]) > 2), sheet)
