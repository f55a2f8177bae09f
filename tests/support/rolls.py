"""Rolls held in memory, with no database."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from appraisal.dictionary.roles import Roles
from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.evidence.candidate_sales import CandidateSales
from appraisal.roll.changes import CHANGE_SCHEMA, changes_to_record
from appraisal.roll.estimates import RollEstimator
from appraisal.roll.ledger import Ledger, write_ledger
from appraisal.roll.office_rules import BuildingRule, RollRules, RoundingTier
from appraisal.roll.overrides import make_overrides
from appraisal.roll.plan import ClassPlan, RollPlan
from appraisal.roll.valuation import OpenRoll, compute_ledger
from appraisal.tables.frames import as_table
from appraisal.tables.storage import open_table, store_table
from appraisal.valuation.totals import compute_totals
from appraisal.valuation.values import value
from tests.support.tables import fit, houses

ID_ROLE = Roles(id=("pid",))
ALL_ROLES = replace(ID_ROLE, neighborhood="nbhd", prior_value="price", latitude="y", longitude="x")
QUARTER_LAND = [ClassPlan(model=0, land_share=0.25)]
TIERS = (RoundingTier(0, 100), RoundingTier(250_000, 1000))


class InMemoryRoll:
    """A roll that can be amended. Other keyword arguments are fields of RollRules."""

    def __init__(
        self,
        models,
        parcels,
        classes=None,
        roles=ID_ROLE,
        typical=None,
        buildings="review",
        columns=(),
        aliases=None,
        edits=(),
        district="",
        **rules,
    ):
        plan = RollPlan(
            classes=tuple(classes or [ClassPlan(model=0)]),
            roles=roles,
            rules=RollRules(building_rule=BuildingRule(buildings), **rules),
            typical_sales=typical or {},
            columns=tuple(columns),
            aliases=aliases or {},
            edits=tuple(edits),
            district=district,
        )
        models = models if isinstance(models, list) else [models]
        estimator = RollEstimator(plan, dict(enumerate(models)))
        parcels_file = io.BytesIO()
        store_table(as_table(parcels), parcels_file)
        estimator.check(open_table(parcels_file))
        no_changes = CHANGE_SCHEMA.empty_table()
        entries, baseline = compute_ledger(estimator, parcels_file, no_changes)
        self.ledger_file = io.BytesIO()
        write_ledger(entries, self.ledger_file, baseline)
        self.roll = OpenRoll(estimator, parcels_file, no_changes, Ledger(self.ledger_file))
        self.overrides = []

    @property
    def entries(self):
        return self.roll.ledger.table(self.roll.ledger.column_names)

    @property
    def frame(self):
        return self.entries.to_pandas().rename(columns={"neighbourhood": "neighborhood"})

    @property
    def totals(self):
        return compute_totals(self.entries)

    def apply_changes(self, changes):
        all_changes = pa.concat_tables([self.roll.changes, changes])
        revision = self.roll.revalue(np.unique(changes["row"]), all_changes, self.overrides)
        self.roll = replace(self.roll, changes=all_changes)
        return self._patch(revision)

    def edit(self, row, **cells):
        record = self.roll.records(np.array([row]))
        return self.apply_changes(changes_to_record(record, cells, self.roll.plan))

    def override(self, kind, rows, amount=0):
        overrides = make_overrides(kind, self.roll.ledger.entries(np.array(rows)), amount)
        self.overrides.append(overrides)
        parcels = overrides["parcel"].combine_chunks()
        return self._patch(self.roll.reapply_overrides(parcels, self.overrides))

    def _patch(self, revision):
        patch_file = io.BytesIO()
        self.roll.ledger.write_patch(revision, patch_file)
        self.roll = replace(self.roll, ledger=Ledger(self.ledger_file, patch_file))
        return revision


def model_sales(run, frame, roles=ID_ROLE):
    table = as_table(frame)
    dictionary = suggest_dictionary(table).with_roles(roles)
    return CandidateSales.load(run.model, table, run.sales, dictionary)


@cache
def basic_run():
    return fit(houses(), "area", "lot", "category(nbhd)")


def houses_with_coordinates(size=120, seed=0):
    x, y = np.random.default_rng(seed).random((2, size)) / 20
    return houses(size, seed).assign(x=x - 87.5, y=y + 47.7)


def model_values(model, frame):
    return value(model, frame).value.to_numpy(float, na_value=np.nan)
