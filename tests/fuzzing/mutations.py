"""Strategies that take something valid and damage it a little."""

import copy
import io

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import strategies as st

from tests.support.backups import make_zip, read_zip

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


def index_below(count):
    """Draw an index evenly, where st.integers() would favor the ends."""
    return st.integers(0, 2**32).map(lambda n: n * 2_654_435_761 % 4_294_967_291 % max(count, 1))


@st.composite
def mutated_bytes(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        index = draw(index_below(len(content)))
        new = draw(st.sampled_from(ODD_BYTES) | st.binary(max_size=2))
        removed = draw(st.sampled_from([len(new)] * 6 + [0, 1, 40, len(content)]))
        content = content[:index] + new + content[index + removed :]
    return content


@st.composite
def mutated_zip(draw, content):
    """Damage one member and zip it again, so that the zip's checksums still agree."""
    members = read_zip(content)
    name = draw(st.sampled_from(sorted(members)))
    return make_zip(members | {name: draw(mutated_bytes(members[name]))})


@st.composite
def mutated_json(draw, data):
    """Replace, remove or repeat one part of some JSON data."""
    root = [copy.deepcopy(data)]
    holder = root
    key = 0
    while (part := holder[key]) and isinstance(part, dict | list):
        if holder is not root and draw(index_below(6)) == 0:
            break
        keys = list(part) if isinstance(part, dict) else range(len(part))
        holder = part
        key = keys[draw(index_below(len(keys)))]
    match draw(index_below(8)):
        case 0:
            del holder[key]
        case 1 if isinstance(holder, list):
            holder.append(holder[key])
        case _:
            holder[key] = ODD_VALUES[draw(index_below(len(ODD_VALUES)))]
    return root[0]


@st.composite
def mutated_parquet(draw, content):
    table = pq.ParquetFile(io.BytesIO(content)).read()
    index = draw(index_below(table.num_columns))
    cell = draw(st.sampled_from([None, float("nan"), float("inf"), 1e308, -1.0, 0, "x", [1], True]))
    changed = table.set_column(index, table.column_names[index], pa.array([cell] * len(table)))
    file = io.BytesIO()
    pq.write_table(draw(st.sampled_from([changed, table.remove_column(index), table[:1]])), file)
    return file.getvalue()
