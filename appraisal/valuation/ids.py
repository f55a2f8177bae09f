"""Find parcel ids that would put a value on no parcel, or on the wrong one, in the CAMA system."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, TextArray
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.tables.text import factorize_text, join_text, match_regex
from appraisal.tables.writers.delimited import is_formula

KEY_SEPARATOR = "\x1f"  # ASCII's unit separator, which ids do not contain


def flag_bad_ids(id_columns: dict[str, TextArray]) -> list[Flag]:
    """Flag the ids that are blank, in scientific notation, or like a spreadsheet formula."""
    if not id_columns:
        return []
    name = formatting.comma_list(list(id_columns))
    parts = list(id_columns.values())
    keys = join_id_parts(parts)
    masks = {
        FlagCode.BLANK: np.asarray(keys.is_null()),
        FlagCode.ID_SHORTENED: match_regex(keys, r"^\d\.\d+[eE]\+\d+$"),
        FlagCode.ID_LOOKS_LIKE_FORMULA: np.logical_or.reduce([is_formula(part) for part in parts]),
    }
    return [Flag(Severity.WARNING, code, np.flatnonzero(masks[code]), name) for code in masks]


def join_id_parts(parts: Sequence[TextArray]) -> TextArray:
    """Join the parts of each id into one key, which is null if they are all blank."""
    if len(parts) == 1:
        return parts[0]
    keys = join_text(*parts, separator=KEY_SEPARATOR)
    return pc.if_else(pc.equal(keys, KEY_SEPARATOR * (len(parts) - 1)), None, keys)


def is_repeated(keys: TextArray) -> BoolArray:
    """Return a mask of the keys that occur more than once. Blanks never count."""
    if pc.all(pc.less(keys[:-1], keys[1:]), skip_nulls=False).as_py():  # most files are in order
        return np.zeros(len(keys), bool)
    codes, spellings = factorize_text(keys)
    counts = np.bincount(codes + 1, minlength=len(spellings) + 1)
    return np.asarray((counts[codes + 1] > 1) & (codes >= 0))


def describe_repeated_id(id_names: Sequence[str]) -> str:
    return f"{formatting.comma_list(id_names)} is in more than one row"
