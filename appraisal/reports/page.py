"""A report as one HTML file, which needs nothing else and runs no script."""

from dataclasses import replace
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from appraisal import formatting
from appraisal.charts.svg import as_svg
from appraisal.reports.document import (
    Block,
    Cell,
    Chart,
    Facts,
    Report,
    Row,
    Statement,
    Tabular,
    Text,
)

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_CHART_SIZES = {"half": (340, 230), "wide": (700, 270), "large": (700, 470)}
_LAST = 99_999  # after every printed row
_SHORT_TABLE = 14  # rows; such a table is not split between pages


def _add(parent: Element, tag: str, text: str = "", look: str = "", **more: str) -> Element:
    """The serialiser escapes all text, so nothing that a user wrote can become markup."""
    child = SubElement(parent, tag, more | ({"class": look} if look else {}))
    child.text = text
    return child


def as_html(report: Report) -> bytes:
    root = Element("html", lang="en")
    head, body = _add(root, "head"), _add(root, "body")
    _add(head, "meta", charset="utf-8")
    _add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
    _add(head, "title", f"{report.title}: {report.subject}")
    _add(head, "link", rel="icon", href="data:,")
    # Each letter by its number, so that the text cannot end the style sheet's string.
    footer = "".join(f"\\{ord(letter):06x}" for letter in f"{report.title} · {report.subject}"[:90])
    style = files("appraisal.reports").joinpath("report.css").read_text("utf-8") + _sorting(report)
    _add(head, "style", f'{style}@page {{ @bottom-left {{ content: "{footer}"; }} }}')
    cover = _add(body, "header")
    _add(cover, "h1", report.title)
    _add(cover, "p", report.subject, "subject")
    for block in report.cover:
        _block(cover, block)
    contents = _add(_add(cover, "nav"), "ol")
    for number, section in enumerate(report.sections, 1):
        _add(_add(contents, "li"), "a", section.title, href=f"#section-{number}")
        part = _add(body, "section", id=f"section-{number}")
        _add(part, "h2", f"{number}. {section.title}")
        for block in section.blocks:
            _block(part, block)
    return f"<!doctype html>\n{tostring(root, 'unicode', method='html')}".encode(errors="replace")


def _block(parent: Element, block: Block) -> None:
    match block:
        case Text():
            _add(parent, "p", block.text, block.tone and f"notice {block.tone}")
        case Facts():
            facts = _add(parent, "dl")
            for name, fact in block.facts:
                _add(facts, "dt", name)
                _add(facts, "dd", fact)
        case Chart():
            frame = _add(parent, "figure", look=block.size)
            _add(frame, "h3", block.title)
            frame.append(as_svg(block.figure, block.title, *_CHART_SIZES[block.size]))
            _add(frame, "figcaption", block.note)
        case Statement():
            _statement(
                _add(parent, "div", look="statement signed" if block.signed else "statement"), block
            )
        case Tabular():
            whole = len(block.rows) <= _SHORT_TABLE
            _table(_add(parent, "div", look="whole" * whole), block)


def _statement(frame: Element, block: Statement) -> None:
    if block.title:
        _add(frame, "h3", block.title)
    unwritten = f"Not yet written. {block.prompt}"
    _add(frame, "p", block.text or unwritten, "own" if block.text else "unwritten")
    if block.signed:
        lines = _add(frame, "div", look="signature")
        for name in ("Signature", "Date", "Name and title", "Licence or certificate number"):
            _add(lines, "span", name)


def _table(frame: Element, block: Tabular) -> None:
    _add(frame, "h3", block.title)
    shown, columns = replace(block, rows=block.rows[: block.printed_rows]), block.columns
    sorts = block.sortable and len(shown.rows) > 1
    # Each table's buttons are a set of their own because they are in a form of their own.
    table = _add(_add(frame, "form"), "table", style=f"--columns:{len(columns)}")
    heading = _add(_add(table, "thead"), "tr")
    for name, numeric in columns:
        cell = _add(heading, "th", name, "n" * numeric)
        for way in ("ascending", "descending") if sorts else ():
            label = {"aria-label": f"Sort by {name}, {way}"}
            _add(cell, "input", "", way, type="radio", name="sort", **label)
    body = _add(table, "tbody")

    def add_row(cells: Row, look: str = "", **more: str) -> None:
        line = _add(body, "tr", "", look, **more)
        for cell in cells[: len(columns)]:
            _cell(line, cell)

    for each, ranks in zip(shown.rows, _ranks(shown, len(columns) * sorts), strict=True):
        add_row(each, style=ranks)
    if block.total:
        add_row(block.total, "total")  # a tfoot would repeat on every printed page
    more = max(len(block.rows) - block.printed_rows, 0)
    rest = f" The workbook has the other {formatting.pluralize(more, 'row')}." * bool(more)
    if block.note or rest:
        _add(frame, "p", (block.note + rest).strip(), "note")


def _ranks(table: Tabular, columns: int) -> list[str]:
    """Each row's place by each column, from which the style sheet sorts without a script."""
    ranks = [""] * len(table.rows)
    for column in range(columns):
        for rank, at in enumerate(table.order(column)):
            ranks[at] += f"--{column + 1}:{rank};"
    return ranks


def _sorting(report: Report) -> str:
    """A blank has no rank, and goes last either way."""
    widest = max((len(b.columns) for b in report.blocks() if isinstance(b, Tabular)), default=0)
    return "".join(
        f"table:has(th:nth-child({n}) .{way}:checked) tbody tr "
        f"{{ order: calc({sign} * var(--{n}, {sign * _LAST})); }}\n"
        for n in range(1, widest + 1)
        for way, sign in (("ascending", 1), ("descending", -1))
    )


def _cell(line: Element, cell: Cell) -> None:
    box = _add(line, "td", look="n" if cell.numeric else "short" * cell.short)
    if cell.tone:
        _add(box, "span", cell.text, cell.tone)
    else:
        box.text = cell.text
    for under in filter(None, [cell.interval, cell.remark]):
        _add(box, "small", under)
