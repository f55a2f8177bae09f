"""Strategies that take something valid and damage it a little."""

import copy
import io

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import strategies as st

from tests.support.offices import members_of, zipped

ODD_BYTES = [
    *(b"", b"\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\x80", b"\xef\xbb\xbf"),
    *(b'"', b",", b";", b"\t", b"\n", b"\r", b"-", b".", b"/", b"1e999", b"9" * 30, b"1048576"),
    *(b"XFD", "²٣".encode()),
]
ODD_VALUES = [
    *(None, True, 0, 1, -1, 2, 7, 10**6, 10**30, 0.5, -1e308, 1e308, 1e-320),
    *("", "x", "NaN", "Infinity", "-Infinity", "\0", "\ud800", "1", "sold", "nbhd", "lot", "1/0"),
    *("0001-01-01", "9999-12-31", "category(lot)", "lag(lot, 1)", "time", "subtotal", "land"),
    *([], [0], [[]], ["x"], {}, {"x": 1}, {"9": 1}),
]


def below(count):
    """Evenly, where integers() would favour the ends."""
    return st.integers(0, 2**32).map(lambda n: n * 2_654_435_761 % 4_294_967_291 % max(count, 1))


@st.composite
def spoilt_bytes(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        at, new = (
            draw(below(len(content))),
            draw(st.sampled_from(ODD_BYTES) | st.binary(max_size=2)),
        )
        gone = draw(st.sampled_from([len(new)] * 6 + [0, 1, 40, len(content)]))
        content = content[:at] + new + content[at + gone :]
    return content


@st.composite
def spoilt_zip(draw, content):
    """Damaged inside, where the zip's own checksums would not let bytes through."""
    members = members_of(content)
    name = draw(st.sampled_from(sorted(members)))
    return zipped(members | {name: draw(spoilt_bytes(members[name]))})


@st.composite
def spoilt_data(draw, data):
    """One part of some JSON replaced, removed or repeated."""
    holder, key = (root := [copy.deepcopy(data)]), 0
    while (part := holder[key]) and isinstance(part, dict | list):
        if holder is not root and draw(below(6)) == 0:
            break
        keys = list(part) if isinstance(part, dict) else range(len(part))
        holder, key = part, keys[draw(below(len(keys)))]
    match draw(below(8)):
        case 0:
            del holder[key]
        case 1 if isinstance(holder, list):
            holder.append(holder[key])
        case _:
            holder[key] = ODD_VALUES[draw(below(len(ODD_VALUES)))]
    return root[0]


@st.composite
def spoilt_parquet(draw, content):
    table = pq.ParquetFile(io.BytesIO(content)).read()
    at = draw(below(table.num_columns))
    cell = draw(st.sampled_from([None, float("nan"), float("inf"), 1e308, -1.0, 0, "x", [1], True]))
    changed = table.set_column(at, table.column_names[at], pa.array([cell] * len(table)))
    file = io.BytesIO()
    pq.write_table(draw(st.sampled_from([changed, table.remove_column(at), table[:1]])), file)
    return file.getvalue()
