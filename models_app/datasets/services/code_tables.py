"""Read the labels of a column's codes, from pasted lines or from another uploaded file."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from appraisal.dictionary import ColumnDefinition
from appraisal.errors import AppraisalError
from appraisal.tables import MAX_CATEGORY_LEVELS, Column, Table

_MAX_LABEL_LENGTH = 200


def parse_cells(line: str) -> list[str]:
    """Split a line at its tabs if it was pasted from a spreadsheet, and otherwise at its commas."""
    reader = csv.reader([line], delimiter="\t" if "\t" in line else ",", skipinitialspace=True)
    try:
        return [cell.strip() for cell in next(reader, []) if cell.strip()]
    except csv.Error as error:
        raise AppraisalError("A line cannot be read. Check its quotation marks.") from error


def format_cells(cells: Sequence[str]) -> str:
    """Return the line that `parse_cells` reads as these cells."""

    def quoted(cell: str) -> str:
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow([cell])
        return line.getvalue()

    return ", ".join(map(quoted, cells))


def format_labels(labels: Mapping[str, str]) -> str:
    return "\n".join(map(format_cells, labels.items()))


def parse_labels(text: str) -> dict[str, str]:
    """Read a code and its label from each line."""
    pairs = []
    for number, line in enumerate(text.splitlines(), 1):
        if cells := parse_cells(line):
            if len(cells) == 1:
                raise AppraisalError(f"Line {number} needs a code, then a comma and its label.")
            pairs.append((cells[0], ", ".join(cells[1:])))
    return _checked_labels(pairs)


def read_code_table(table: Table, column: Column) -> dict[str, str]:
    """Return the labels in a code table, whose codes are in the column most like `column`."""
    if len(table) > MAX_CATEGORY_LEVELS:
        raise AppraisalError(f"A code table can have {MAX_CATEGORY_LEVELS:,} rows.")
    codes = column.level_counts()[0][:MAX_CATEGORY_LEVELS].to_pylist()
    cells = {name: table.column(name).clean_text.fill_null("").to_pylist() for name in table.names}

    def count_matches(name: str) -> int:
        marked = ColumnDefinition(name=name, levels=dict.fromkeys(filter(None, cells[name]), ""))
        return sum(not marked.level_label(code) for code in codes)

    key = max(table.names, key=count_matches)
    if not count_matches(key):
        raise AppraisalError(f"That file has none of the codes of {column.name}. Choose another.")
    texts = [name for name in table.names if name != key and table.column(name).kind == "text"]
    if not texts:
        raise AppraisalError(f"That file has the codes in {key}, but no column of labels.")
    after_key = [name for name in texts if table.names.index(name) > table.names.index(key)]
    return _checked_labels(zip(cells[key], cells[(after_key or texts)[0]], strict=True))


def _checked_labels(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for code, label in pairs:
        code, label = " ".join(code.split()), " ".join(label.split())
        if len(label) > _MAX_LABEL_LENGTH:
            raise AppraisalError(f"The label of {code} is over {_MAX_LABEL_LENGTH} characters.")
        if code and label and labels.setdefault(code, label) != label:
            raise AppraisalError(f'{code} is both "{labels[code]}" and "{label}". Keep one.')
    if len(labels) > MAX_CATEGORY_LEVELS:
        raise AppraisalError(f"A column can have labels for {MAX_CATEGORY_LEVELS:,} codes.")
    return labels
