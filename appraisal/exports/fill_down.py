"""Copy the first row's formulas down each sheet of a finished workbook, like Excel's Fill Down.

This edits the XML, because XlsxWriter cannot write shared formulas, in which a column stores its
formula once. Writing each cell with XlsxWriter was measured to make the whole export 4.4 times as
slow for 2,930 parcels, and 4.1 times for 102,550, with a file twice the size.
"""

import re
import zipfile
from typing import IO

_ROW = re.compile(r'<row r="(\d+)".*?(?=</row>)', re.DOTALL)
_FORMULA_IN_ROW_2 = re.compile(r'<c r="([A-Z]+)2"([^>]*)><f>')


def fill_formulas_down(workbook: IO[bytes], file: IO[bytes]) -> None:
    """Copy the workbook to `file`. Row 2's formulas must be to the right of all other cells."""
    with (
        zipfile.ZipFile(workbook) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            content = source.read(name)
            is_sheet = name.startswith("xl/worksheets/sheet")
            target.writestr(name, _share_formulas(content.decode()) if is_sheet else content)


def _share_formulas(sheet: str) -> str:
    columns = _FORMULA_IN_ROW_2.findall(sheet)
    if not columns:
        return sheet
    last_row = max(map(int, _ROW.findall(sheet)))
    copies = ""  # the cells to append to each later row, with {0} for its number
    for index, (letters, style) in enumerate(columns):
        shared = f't="shared" si="{index}"'
        first = f'<c r="{letters}2"{style}>'
        cell_range = f"{letters}2:{letters}{last_row}"
        sheet = sheet.replace(f"{first}<f>", f'{first}<f {shared} ref="{cell_range}">')
        copies += f'<c r="{letters}{{0}}"{style}><f {shared}/><v></v></c>'
    return _ROW.sub(lambda m: m[0] + copies.format(m[1]) if int(m[1]) > 2 else m[0], sheet)
