"""Restating a roll's changes for another version of its parcels file."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from appraisal.dictionary.definitions import ColumnDefinition
from appraisal.dictionary.meanings import Meaning, Unit
from appraisal.dictionary.roles import Roles
from appraisal.roll import CHANGE_SCHEMA, ClassPlan, ParcelsFile, RollPlan, carry_changes
from appraisal.roll.carry_over import NotCarried
from appraisal.roll.changes import ADDED, RETIRED, apply_changes
from appraisal.tables import read_table
from appraisal.tables.table import SetAsideRow


def parcels(text, *columns):
    table = read_table(text.encode())
    plan = RollPlan(classes=(ClassPlan(),), roles=Roles(id=table.names[:1]), columns=columns)
    return ParcelsFile(table, plan)


def carry(changes, old, new):
    """Return the new file's records with the changes carried over, and what was left behind."""
    records = [{"row": row, "column": name, "old": "", "new": cell} for row, name, cell in changes]
    carried = carry_changes([pa.Table.from_pylist(records, CHANGE_SCHEMA)], old, new)
    table = apply_changes(new.table, carried.tables[0])
    cells = [table.column(name).clean_text.to_pylist() for name in table.names]
    return sorted(zip(*cells, strict=True)), carried.left


@pytest.mark.parametrize("seed", range(10))
def test_a_shuffled_file_ends_with_the_same_records(seed):
    random = np.random.default_rng(seed)
    lines = [f"P{parcel},{1000 + n}" for n, parcel in enumerate(random.integers(0, 25, 30))]
    old = parcels("\n".join(["pid,area", *lines]))
    new = parcels("\n".join(["pid,area", *random.permutation(lines)]))
    changes = [(32, "", ADDED), (32, "pid", "P99"), (32, "area", "900")]
    changes += [
        (int(row), "area", str(5000 + n)) for n, row in enumerate(random.integers(2, 33, 20))
    ]
    changes += [(int(random.integers(2, 32)), "", RETIRED)]
    records = [{"row": row, "column": name, "new": cell} for row, name, cell in changes]
    expected = apply_changes(old.table, pa.Table.from_pylist(records, CHANGE_SCHEMA))
    cells = [expected.column(name).clean_text.to_pylist() for name in expected.names]
    assert carry(changes, old, new) == (sorted(zip(*cells, strict=True)), {})


def test_an_edit_is_not_carried_to_a_column_in_another_unit():
    lot = ColumnDefinition(name="lot", meaning=Meaning.LOT_SIZE, unit=Unit.SQUARE_FEET)
    old = parcels("pid,lot\nA,0\nB,43560", lot)
    new = parcels("pid,lot\nB,1\nA,0", replace(lot, unit=Unit.ACRES))
    records, left = carry([(2, "lot", "5000")], old, new)
    assert records == [("A", "0"), ("B", "1")]
    assert left == {NotCarried.NO_COLUMN: ["A (lot to 5000)"]}


def test_an_added_parcel_has_its_id_in_a_renamed_id_column():
    old, new = parcels("pid,area\nA,700\nB,800"), parcels("pin,area\nB,800\nA,700")
    records, _ = carry([(4, "", ADDED), (4, "pid", "C"), (4, "area", "900")], old, new)
    assert records == [("A", "700"), ("B", "800"), ("C", "900")]


def test_the_record_that_replaced_a_broken_row_replaces_it_again():
    def with_broken_row(file):
        broken = SetAsideRow(9, "has too many cells", ("C", "9", "00"), broken=True)
        return replace(file, table=replace(file.table, set_aside=(broken,)))

    old = with_broken_row(parcels("pid,area\nA,700\nB,800"))
    new = with_broken_row(parcels("pid,area\nB,800\nA,700"))
    changes = [{"row": 9, "column": "", "new": ADDED}, {"row": 9, "column": "pid", "new": "C"}]
    (carried,) = carry_changes([pa.Table.from_pylist(changes, CHANGE_SCHEMA)], old, new).tables
    table = apply_changes(new.table, carried)
    assert (table.column("pid").text.to_pylist(), table.set_aside) == (["B", "A", "C"], ())


def test_an_edit_of_a_row_with_no_id_is_not_carried():
    old, new = parcels("pid,area\n,700\nB,800"), parcels("pid,area\nB,800\n,700")
    changes = pa.Table.from_pylist([{"row": 2, "column": "area", "new": "750"}], CHANGE_SCHEMA)
    carried = carry_changes([changes], old, new)
    assert carried.left == {NotCarried.UNCERTAIN_ROW: ["row 2 (area to 750)"]}
    assert not len(carried.tables[0])
