"""Detect a file's text encoding, and convert it to UTF-8."""

import codecs
import math
import re
import string

import charset_normalizer

from appraisal.errors import AppraisalError

_REPLACEMENT = "\N{REPLACEMENT CHARACTER}"
_PLAIN_BYTES = string.printable.encode()
# What damage comes out as. One bad byte can also make UTF-8 pass for Windows-1252: Peña is PeÃ±a.
DAMAGE = f"[{_REPLACEMENT}\x01-\x08\x0e-\x19]|Ã[¡-¿]|â€"


def detect_encoding(content: bytes) -> str | None:
    """Return the content's codec: UTF-8, UTF-16 or Windows-1252. None if it is none of them."""
    candidates = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(content, cp_isolation=candidates, threshold=math.inf)
    # Other text is almost never valid UTF-8 by chance, yet "−" can score better as Windows-1252.
    match = next((match for match in matches if match.encoding == "utf_8"), matches.best())
    return match.encoding if match else None


def to_utf8(content: bytes) -> bytes:
    """Return the content as UTF-8, without a byte-order mark or the NULs that pad some exports.

    A byte that is not text becomes a replacement character, for the reader to report.
    """
    if content.isascii() and b"\0" not in content:  # 0.01 s per 100 MB; transcoding takes 0.3 s
        return content
    utf8 = content.decode(detect_encoding(content) or "utf_8", errors="replace").encode()
    return utf8.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")


def may_be_damaged(utf8: bytes) -> bool:
    """Return whether the cells are worth searching for DAMAGE, which is slow."""
    if utf8.isascii():
        return False
    unusual = utf8.translate(None, _PLAIN_BYTES).decode(errors="replace")
    return re.search(DAMAGE, unusual) is not None


def decode_text(content: bytes) -> str:
    """Return the text of settings or a specification, where damage would change the meaning."""
    text = to_utf8(content).decode()
    if _REPLACEMENT in text and _REPLACEMENT.encode() not in content:
        line = text.count("\n", 0, text.index(_REPLACEMENT)) + 1
        raise AppraisalError(f"Line {line} is not text. Correct it, and save the file as UTF-8.")
    return text
