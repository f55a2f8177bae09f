"""Count and filter the lines of a text file."""

from appraisal.errors import AppraisalError
from appraisal.tables.options import ReadOptions


def count_lines(content: bytes) -> int:
    return content.count(b"\n") or content.count(b"\r")


def filter_lines(content: bytes, options: ReadOptions) -> tuple[bytes, int]:
    """Empty the lines that `options` leave out, so the rest keep their numbers, and count them."""
    if not options.starts_with:
        return content, 0
    prefix = options.starts_with.encode()
    lines = content.splitlines()
    filtered = [
        line if line.startswith(prefix) or number == options.header_row else b""
        for number, line in enumerate(lines, 1)
    ]
    if not any(filtered):
        raise AppraisalError(f'No line starts with "{options.starts_with}".')
    return b"\n".join(filtered), filtered.count(b"") - lines.count(b"")
