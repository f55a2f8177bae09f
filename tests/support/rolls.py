"""Rolls held in memory, with no database."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from appraisal.evidence.comparables import Sales
from appraisal.roll.changes import CHANGES
from appraisal.roll.estimates import Valuer
from appraisal.roll.ledger import Ledger, store_entries
from appraisal.roll.overrides import override
from appraisal.roll.plan import Part, Plan, Rules, Tier
from appraisal.roll.valuation import OpenRoll, value_roll
from appraisal.sales.roles import Roles
from appraisal.tables.frames import as_table
from appraisal.tables.storage import open_table, store_table
from appraisal.valuation.values import value
from tests.support.tables import fit, houses

ROLES = Roles(id=("pid",))
FULL = Roles(id=("pid",), neighborhood="nbhd", prior_value="price", latitude="y", longitude="x")
SHARE = [Part(model=0, land_share=0.25)]
TIERS = (Tier(0, 100), Tier(250_000, 1000))


class Desk:
    """A roll, and the means to amend it a parcel at a time."""

    def __init__(self, models, parcels, parts=None, roles=ROLES, typical=None, **rules):
        models = dict(enumerate(models if isinstance(models, list) else [models]))
        parts = tuple(parts or [Part(model=0)])
        plan = Plan(parts=parts, roles=roles, rules=Rules(**rules), typical=typical or {})
        valuer, changes, self.overrides = Valuer(plan, models), CHANGES.empty_table(), []
        store_table(as_table(parcels), file := io.BytesIO())
        valuer.check(open_table(file))
        entries, norms = value_roll(valuer, file, changes)
        self.stored = io.BytesIO()
        store_entries(entries, self.stored, norms)
        self.roll = OpenRoll(valuer, file, changes, Ledger(self.stored))

    @property
    def frame(self):
        return self.roll.ledger.table(self.roll.ledger.names).to_pandas()

    def change(self, changes):
        every = pa.concat_tables([self.roll.changes, changes])
        revision = self.roll.revalued(np.unique(changes["row"]), every, self.overrides)
        return self._revise(revision, changes=every)

    def decide(self, kind, rows, amount=0):
        self.overrides.append(override(kind, self.roll.ledger.entries(np.array(rows)), amount))
        parcels = self.overrides[-1]["parcel"].combine_chunks()
        return self._revise(self.roll.overridden(parcels, self.overrides))

    def _revise(self, revision, **more):
        ledger = self.roll.ledger
        store_entries(ledger.patch(revision), patch := io.BytesIO(), ledger.norms)
        self.roll = replace(self.roll, ledger=Ledger(self.stored, patch), **more)
        return revision


def sales_in(run, frame, roles=ROLES):
    return Sales.of(run.model, as_table(frame), run.sales, roles)


@cache
def usual_run():
    return fit(houses(), "area", "lot", "category(nbhd)")


def located(size=120, seed=0):
    x, y = np.random.default_rng(seed).random((2, size)) / 20
    return houses(size, seed).assign(x=x - 87.5, y=y + 47.7)


def values_of(model, frame):
    return value(model, frame).value.to_numpy(float, na_value=np.nan)
