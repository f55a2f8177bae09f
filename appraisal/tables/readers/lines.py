"""The lines of a text file."""

from appraisal.errors import AppraisalError
from appraisal.tables.options import ReadOptions


def line_count(content: bytes) -> int:
    return content.count(b"\n") or content.count(b"\r")


def keep_lines(content: bytes, options: ReadOptions) -> tuple[bytes, int]:
    """Empty the lines that the user did not ask for, so that the rest keep their numbers."""
    if not options.starts_with:
        return content, 0
    start, lines = options.starts_with.encode(), content.splitlines()
    kept = [
        line if line.startswith(start) or number == options.header_row else b""
        for number, line in enumerate(lines, 1)
    ]
    if not any(kept):
        raise AppraisalError(f'No line starts with "{options.starts_with}".')
    return b"\n".join(kept), kept.count(b"") - lines.count(b"")
