"""The browser sorts a table's dates in every form that the pages print them."""

import datetime as dt
import json
import subprocess

import numpy as np
import pytest
from django.utils import dateformat

from tests.support.compose import find_program
from tests.support.real_data import ROOT

MOMENTS = [
    dt.datetime(2024, 12, 31, 23, 59, 58),
    dt.datetime(2025, 2, 2, 0, 5, 9),
    dt.datetime(2025, 2, 2, 9, 30),
    dt.datetime(2025, 2, 2, 12, 0),
    dt.datetime(2025, 2, 2, 13, 0),
    dt.datetime(2025, 2, 10),
    dt.datetime(2025, 5, 1),
    dt.datetime(2025, 9, 30),
]


def sort_keys(texts):
    """Return what static/cells.js sorts by, for a cell with each text."""
    script = f"""
        const Node = {{ TEXT_NODE: 3 }};
        const cell = data => ({{ data, nodeType: 3, matches() {{}}, querySelectorAll: () => [] }});
        {(ROOT / "static/cells.js").read_text("utf-8")}
        console.log(JSON.stringify({json.dumps(texts)}.map(cell).map(sortKey)));
    """
    command = [find_program("node"), "--input-type=module"]
    return json.loads(subprocess.check_output(command, input=script.encode()))


@pytest.mark.parametrize(
    ("date_format", "unit"),
    [
        ("M Y", "M"),
        ("M j, Y", "D"),
        ("F j, Y", "D"),
        ("M j, Y, g:i a", "m"),
        ("F j, Y, g:i a", "m"),
        ("M j, Y, g:i:s a", "s"),
    ],
)
def test_a_date_sorts_by_its_time(date_format, unit):
    expected = np.array(MOMENTS, f"datetime64[{unit}]").astype("datetime64[ms]").astype(np.int64)
    texts = [dateformat.format(moment, date_format) for moment in MOMENTS]
    assert sort_keys(texts) == expected.tolist()


def test_text_that_only_resembles_a_date_sorts_as_text():
    texts = ["Market 2025", "Area 12, 2025", "May", ""]
    assert sort_keys(texts) == texts
