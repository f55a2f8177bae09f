"""The architecture page's recipe: a model form is one module, and a line in FORMS."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pytest

from appraisal.approaches import cross_validation
from appraisal.approaches.cross_validation import calibration_from_held_out
from appraisal.approaches.forms import FORMS, FunctionalForm
from appraisal.approaches.protocol import EquationClause, LineItemArray, ValueEstimate
from appraisal.approaches.sales_used import SalesBasis, build_sales_basis
from appraisal.formula.functions import parse_expression
from appraisal.sales.selection import select_sales
from appraisal.specification import Specification
from models_app.models import Roll, Run
from tests.support.market import town


@dataclass(frozen=True)
class UnitPrice:
    """The median price of a unit of the first term."""

    specification: Specification
    valuation_date: dt.date | None
    basis: SalesBasis
    rate: float

    def nodes(self):
        return [parse_expression(self.specification.terms[0])]

    def estimate(self, evaluator, ranges=True):
        units = evaluator.numbers(self.nodes()[0])
        line = LineItemArray(
            "Size", (), None, units, np.full(len(units), self.rate), units * self.rate
        )
        reaches = {"low": 0.6, "high": 1.4, "mean_low": 0.95, "mean_high": 1.05}
        columns = {name: line.amount * reach for name, reach in reaches.items()}
        return ValueEstimate([line], evaluator.pop_flags(np.isnan(units)), columns)

    def equation(self, group="", dictionary=None):
        return [EquationClause(f"${self.rate:.2f}", "for each unit")]


class UnitPriceCalibrator:
    def __init__(self, table, spec):
        self.spec, self.sales = spec, select_sales(table, spec)
        self.folds = cross_validation.assign_folds(self.sales)

    def fit(self, sales):
        rates = sales.adjusted_price / sales.evaluator().numbers(
            parse_expression(self.spec.terms[0])
        )
        return UnitPrice(
            self.spec, None, build_sales_basis(sales, self.spec, True), float(np.median(rates))
        )

    def value_fold(self, test_rows, training_rows):
        model = self.fit(self.sales.take(training_rows))
        return model.estimate(self.sales.take(test_rows).evaluator()).total[None]

    def subtasks(self):
        return cross_validation.fold_subtasks(self.folds, self.value_fold)

    def finish(self, pending, progress):
        (held_out,) = cross_validation.combine_fold_results(self.folds, pending(progress))
        return calibration_from_held_out(self.fit(self.sales), self.sales, held_out, effective_df=1)


def test_it_is_built_shown_and_used_for_a_roll_with_no_other_change(office, monkeypatch):
    monkeypatch.setitem(FORMS, "unit", FunctionalForm(UnitPrice, select_sales, UnitPriceCalibrator))
    frame = town(100).drop(columns="true")
    office.add_dataset(frame)
    parcels = office.add_dataset(frame.drop(columns=["price", "sold"]), kind="parcels")
    assert b'value="unit"' in office.get("models/new/").content
    roles = {"id": "pid", "price": "price", "date": "sold", "form": "unit", "action": "run"}
    office.post("models/new/", roles | {"term": "0", "0-expression": "living_area"})
    office.run_jobs()
    run = Run.objects.get()
    office.post("values/", {"run": run.pk, "dataset": parcels.pk, "land": "share", "share": 25})
    office.run_jobs()
    roll = Roll.objects.get()
    of_run = [f"runs/{run.pk}/{tab}" for tab in ("", "diagnostics/", "next/", "stability/")]
    of_roll = [f"values/{roll.pk}/{tab}" for tab in ("", "rows/2/", "rows/2/evidence/")]
    for path in [*of_run, *of_roll, "models/", "ratios/", "ratios/reports/mass-appraisal.html"]:
        assert office.get(path).status_code == 200, path
    rate = (frame.price / frame.living_area).median()
    values = np.asarray(roll.final_values("value")["value"], float)
    assert values == pytest.approx(rate * frame.living_area.to_numpy(), abs=100)
