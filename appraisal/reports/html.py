"""Writes a report as one self-contained HTML file that runs no script."""

from dataclasses import replace
from importlib.resources import files
from typing import IO
from xml.etree.ElementTree import Element, SubElement, tostring

from appraisal import formatting
from appraisal.charts.svg import render_svg
from appraisal.reports.blocks import (
    Block,
    Cell,
    FactList,
    Narrative,
    Paragraph,
    Report,
    ReportChart,
    ReportTable,
    Subheading,
)

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_CHART_SIZES = {"half": (340, 230), "wide": (700, 270), "large": (700, 470)}
_BLANK_RANK = 99_999  # after every printed row
_MAX_UNBROKEN_ROWS = 14  # a table this short is not split between pages


def _add(parent: Element, tag: str, text: str = "", css: str = "", **attributes: str) -> Element:
    """Append an element. All text is escaped when written, so a user's cannot become markup."""
    child = SubElement(parent, tag, attributes | ({"class": css} if css else {}))
    child.text = text
    return child


def write_report_html(report: Report, file: IO[bytes]) -> None:
    root = Element("html", lang="en")
    head, body = _add(root, "head"), _add(root, "body")
    _add(head, "meta", charset="utf-8")
    _add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
    _add(head, "title", f"{report.title}: {report.subject}")
    _add(head, "link", rel="icon", href="data:,")
    _add(head, "style", _style_sheet(report))
    cover = _add(body, "header")
    _add(cover, "h1", report.title)
    _add(cover, "p", report.subject, "subject")
    for block in report.cover:
        _add_block(cover, block)
    contents = _add(_add(cover, "nav"), "ol")
    for number, (title, blocks) in enumerate(report.sections.items(), 1):
        _add(_add(contents, "li"), "a", title, href=f"#section-{number}")
        section = _add(body, "section", id=f"section-{number}")
        _add(section, "h2", f"{number}. {title}")
        for block in blocks:
            _add_block(section, block)
    document = tostring(root, "unicode", method="html")
    file.write(f"<!doctype html>\n{document}".encode(errors="replace"))


def _style_sheet(report: Report) -> str:
    """Return report.css, the rules that sort tables by `_sort_ranks`, and the page footer."""
    css = files("appraisal.reports").joinpath("report.css").read_text("utf-8")
    widths = [len(block.columns) for block in report.blocks() if isinstance(block, ReportTable)]
    for n in range(1, max(widths, default=0) + 1):
        for direction, sign in (("ascending", 1), ("descending", -1)):
            css += f"table:has(th:nth-child({n}) .{direction}:checked) tbody tr "
            css += f"{{ order: calc({sign} * var(--{n}, {sign * _BLANK_RANK})); }}\n"
    # Every character is escaped, so that the text cannot end the CSS string.
    footer = "".join(f"\\{ord(char):06x}" for char in f"{report.title} · {report.subject}"[:90])
    return f'{css}@page {{ @bottom-left {{ content: "{footer}"; }} }}'


def _add_block(parent: Element, block: Block) -> None:
    match block:
        case Paragraph():
            _add(parent, "p", block.text, f"notice {block.tone}" if block.tone else "")
        case Subheading():
            _add(parent, "h3", block.text, "subheading")
        case FactList():
            facts = _add(parent, "dl")
            for label, value in block.facts:
                _add(facts, "dt", label)
                _add(facts, "dd", value)
        case ReportChart():
            figure = _add(parent, "figure", css=block.size)
            _add(figure, "h3", block.title)
            figure.append(render_svg(block.figure, block.title, *_CHART_SIZES[block.size]))
            _add(figure, "figcaption", block.note)
        case Narrative():
            _add_narrative(parent, block)
        case ReportTable():
            _add_table(parent, block)


def _add_narrative(parent: Element, narrative: Narrative) -> None:
    box = _add(parent, "div", css="unbroken" if narrative.has_signature_lines else "")
    if narrative.title:
        _add(box, "h3", narrative.title)
    placeholder = f"Not yet written. {narrative.prompt}"
    _add(box, "p", narrative.text or placeholder, "narrative" if narrative.text else "unwritten")
    if narrative.has_signature_lines:
        lines = _add(box, "div", css="signature")
        for label in ("Signature", "Date", "Name and title", "License or certificate number"):
            _add(lines, "span", label)


def _add_table(parent: Element, table: ReportTable) -> None:
    box = _add(parent, "div", css="unbroken" if len(table.rows) <= _MAX_UNBROKEN_ROWS else "")
    _add(box, "h3", table.title)
    printed, columns = replace(table, rows=table.rows[: table.printed_rows]), table.columns
    is_sortable = table.sortable and len(printed.rows) > 1
    # Each table is in its own form, so that its radio buttons are a separate group.
    element = _add(_add(box, "form"), "table", style=f"--columns:{len(columns)}")
    header = _add(_add(element, "thead"), "tr")
    for heading, is_numeric in columns:
        header_cell = _add(header, "th", heading, "n" if is_numeric else "")
        for direction in ("ascending", "descending") if is_sortable else ():
            label = {"aria-label": f"Sort by {heading}, {direction}"}
            _add(header_cell, "input", "", direction, type="radio", name="sort", **label)
    body = _add(element, "tbody")
    all_ranks = _sort_ranks(printed, len(columns) if is_sortable else 0)
    for row, ranks in zip(printed.rows, all_ranks, strict=True):
        _add_cells(_add(body, "tr", style=ranks), row[: len(columns)])
    if table.total:  # not in a tfoot, which would repeat on every printed page
        _add_cells(_add(body, "tr", css="total"), table.total[: len(columns)])
    note = table.note
    if unprinted := len(table.rows) - len(printed.rows):
        note += f" The workbook has the other {formatting.pluralize(unprinted, 'row')}."
    if note:
        _add(box, "p", note.strip(), "note")


def _sort_ranks(table: ReportTable, column_count: int) -> list[str]:
    """Return each row's rank in each column, as CSS variables. A blank cell has no rank."""
    ranks = [""] * len(table.rows)
    for column in range(column_count):
        for rank, row in enumerate(table.sort_order(column)):
            ranks[row] += f"--{column + 1}:{rank};"
    return ranks


def _add_cells(row: Element, cells: tuple[Cell, ...]) -> None:
    for cell in cells:
        text_css = "short" if cell.is_short else ""
        element = _add(row, "td", css="n" if cell.is_numeric else text_css)
        if cell.tone:
            _add(element, "span", cell.text, cell.tone)
        else:
            element.text = cell.text
        for detail in filter(None, [cell.interval, cell.remark]):
            _add(element, "small", detail)
