"""Column names: matching them, and making them unique."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache


@lru_cache(maxsize=8192)
def name_key(name: str) -> str:
    """Return what identifies a column, whatever its case, spaces, underscores or spelling."""
    lowercase = unicodedata.normalize("NFKC", name).casefold()
    return american_spelling(re.sub(r"[\s_]", "", lowercase))


def american_spelling(word: str) -> str:
    """Respell a lowercase "neighbourhood", since users type it both ways."""
    return word.replace("neighbour", "neighbor")


def unique_column_names(header: Sequence[str], width: int) -> list[str]:
    """Return `width` unique names. Every duplicate is renamed, so that none is used by mistake."""
    titles = [" ".join(cell.split()) for cell in header] + [""] * (width - len(header))
    names = [title or f"Column {number}" for number, title in enumerate(titles[:width], 1)]
    while duplicates := {name for name, count in Counter(names).items() if count > 1}:
        for index, name in enumerate(names):
            if name in duplicates:
                names[index] = f"{name} (column {index + 1})"
    return names
