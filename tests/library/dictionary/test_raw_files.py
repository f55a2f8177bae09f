"""The suggested dictionary of each raw public sales file."""

import pytest

from appraisal.dictionary import CHARACTERISTICS
from tests.support.raw_files import RAW_FILES, ROLES, read_described, roles_of

# These have no names, names in French, or a few dozen rows. docs/performance.md shows how they do.
_BEYOND_NAMES = ("New South Wales, with no header", "France", "Lyme, state study")
FILES = [file for file in RAW_FILES if file.title not in _BEYOND_NAMES]


@pytest.fixture(scope="module", params=FILES, ids=lambda file: file.title)
def described(request):
    return request.param, *read_described(request.param)


def test_every_role_is_right(described):
    file, _, dictionary = described
    roles = roles_of(dictionary)
    assert {role: roles[role] for role in ROLES if roles[role] not in file.accepted[role]} == {}


def test_no_id_fact_about_the_sale_or_value_is_a_characteristic(described):
    file, table, dictionary = described
    names = dictionary.find_all(CHARACTERISTICS)
    varying = [name for name in names if len(table.column(name).levels().labels) > 1]
    assert [name for name in varying if not file.is_characteristic(name)] == []
