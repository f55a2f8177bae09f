"""Detect a file's text encoding, and convert it to UTF-8."""

import codecs
import math

import charset_normalizer

from appraisal.errors import AppraisalError


def detect_encoding(content: bytes) -> str:
    """Return the name of the content's codec: UTF-8, UTF-16 or Windows-1252."""
    candidates = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(content, cp_isolation=candidates, threshold=math.inf)
    # Other text is almost never valid UTF-8 by chance, yet "−" can score better as Windows-1252.
    match = next((match for match in matches if match.encoding == "utf_8"), matches.best())
    if match is None:
        raise AppraisalError("The file is not text or a table. Save it as CSV or Excel.")
    return match.encoding


def to_utf8(content: bytes) -> bytes:
    """Return the content as UTF-8, without a byte-order mark or the NULs that pad some exports."""
    if content.isascii() and b"\0" not in content:  # 0.01 s per 100 MB; transcoding takes 0.3 s
        return content
    utf8 = content.decode(detect_encoding(content)).encode()
    return utf8.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")


def decode_text(content: bytes) -> str:
    return to_utf8(content).decode()
