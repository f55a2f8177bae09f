"""Findings, their fixes, and suggestions for the next model."""

import numpy as np
import pytest

from appraisal.approaches.forms import calibrate
from appraisal.diagnostics.context import DiagnosticContext
from appraisal.diagnostics.finding import FindingKind, FindingSeverity, ModelFinding
from appraisal.diagnostics.findings import diagnose_model
from appraisal.diagnostics.model_review import review
from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.serialization import from_data, to_data
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from tests.library.regression.helpers import TRUE_MODEL, ames_spec
from tests.support.market import town
from tests.support.real_data import real_data_path
from tests.support.tables import fit, houses


def findings_by_kind(run, sales):
    table = as_table(sales)
    context = DiagnosticContext.for_run(run, table, suggest_dictionary(table))
    return {finding.kind: finding for finding in diagnose_model(context)}


def test_the_true_model_has_no_finding_but_its_rating():
    sales = houses(600)
    (finding,) = findings_by_kind(fit(sales, *TRUE_MODEL), sales).values()
    assert (finding.kind, finding.severity) == (FindingKind.COV_RATING, FindingSeverity.NOTE)
    assert finding.title.endswith("is very good")


def test_a_stored_finding_keeps_the_released_spelling_of_its_kind():
    data = {"kind": "neighbourhood", "weight": "note", "title": "", "evidence": "", "fix": None}
    finding = from_data(ModelFinding, data)
    assert finding.kind is FindingKind.NEIGHBORHOOD_BIAS
    assert to_data(finding) == data


def plant_fault(kind):
    """Return sales and terms that should draw a finding of this kind."""
    sales = houses(600)
    terms = list(TRUE_MODEL)
    random = np.random.default_rng(1)
    noise = random.normal(size=600)
    match kind:
        case FindingKind.NEGATIVE_CONSTANT:
            sales["price"] = sales.area**1.6 * random.lognormal(0, 0.05, 600)
            terms = ["area"]
        case FindingKind.CODE_AS_NUMBER:
            terms = ["area", "grade"]
        case FindingKind.WEAK_TERM:
            terms += ["built"]
        case FindingKind.WRONG_SIGN:
            sales = sales.assign(baths=np.resize([1, 2, 3, 1, 2, 2, 4], 600)).eval(
                "price = price - 5000 * baths"
            )
            terms += ["baths"]
        case FindingKind.COLLINEARITY:
            sales = sales.assign(frontage=sales.lot / 100 + noise)
            terms += ["frontage"]
        case FindingKind.LEVELS_OUT_OF_ORDER:
            sales = sales.assign(condition=np.resize([1, 2, 3, 4, 5], 600), nbhd="One")
            sales.price += 9000 * sales.condition.replace({3: 4, 4: 3})
            terms += ["category(condition)"]
        case FindingKind.THIN_LEVEL:
            sales.loc[:1, "nbhd"] = "Tiny"
            terms += ["category(nbhd)"]
        case FindingKind.TOO_FEW_SALES | FindingKind.OVERFITTING:
            sales = sales[:80].assign(**{f"x{n}": random.normal(size=80) for n in range(25)})
            terms += [f"x{n}" for n in range(25)]
        case FindingKind.CURVATURE:
            sales.price += 900 * np.sqrt(sales.lot)
        case FindingKind.HETEROSCEDASTICITY:
            sales["price"] = sales.area * 120 * random.lognormal(0, 0.15, 600)
            terms = ["area"]
        case FindingKind.NEIGHBORHOOD_BIAS:
            sales.price *= np.where(sales.nbhd == "East", 1.2, 1)
        case FindingKind.PERIOD_BIAS:
            sales.price += 90 * (sales.sold - sales.sold.min()).dt.days
        case FindingKind.STALE_SALES:
            sales.loc[:300, "sold"] = np.datetime64("2018-01-01")
        case FindingKind.PRICE_LEAK:
            terms += ["price / area"]
        case FindingKind.TOO_GOOD:
            sales["score"] = (sales.price - 90 * sales.area) / 1000 + 3 * noise
            terms = ["area", "score"]
    return sales, terms


@pytest.mark.parametrize(
    "kind", sorted(set(FindingKind) - {FindingKind.COV_RATING, FindingKind.NOT_CONVERGED})
)
def test_a_planted_fault_is_found_and_its_fix_removes_it(kind):
    sales, terms = plant_fault(kind)
    run = fit(sales, *terms)
    fix = findings_by_kind(run, sales)[kind].fix
    next_run = calibrate(sales, fix.applied_to(run.model.specification))
    assert kind not in findings_by_kind(next_run, sales)


def test_ames_model_4_has_a_negative_constant_and_a_code_used_as_a_number():
    sales = read_table(real_data_path("ames/ames.csv"))
    first, second, *_ = review(calibrate(sales, ames_spec(4)), sales).findings
    assert (first.kind, second.kind) == (FindingKind.NEGATIVE_CONSTANT, FindingKind.CODE_AS_NUMBER)
    assert "Overall Qual" in second.title


def test_a_price_per_square_foot_may_fall_with_size():
    sales = houses(600).eval("price = price + 100000")
    run = fit(sales, "area", price="price / area")
    assert run.results.coefficients[1].t < -2
    assert FindingKind.WRONG_SIGN not in findings_by_kind(run, sales)


def test_a_lag_does_not_jump_over_missing_periods():
    quarters = np.arange("2015-01", "2030-01", 3, "datetime64[M]").astype("datetime64[s]")
    series = houses(60).assign(sold=quarters).drop(range(20, 24))
    run = fit(series, "ln(lag(price, 2))")
    assert run.results.summary.n == 56 - 2 - 2
    assert not findings_by_kind(run, series).keys() & {
        FindingKind.PRICE_LEAK,
        FindingKind.STALE_SALES,
    }


def test_from_ames_model_1_the_suggestions_alone_beat_model_9():
    sales, spec = read_table(real_data_path("ames/ames.csv")), ames_spec(1)
    for _ in range(6):
        best = review(calibrate(sales, spec), sales).suggestions[0]
        spec = best.change.applied_to(spec)
    reached = calibrate(sales, spec).results.cross_validated.ratios.cod
    nine = calibrate(sales, ames_spec(9)).results.cross_validated.ratios.cod
    assert reached == pytest.approx(best.cod, abs=0.02)
    assert reached < nine - 0.5
    assert not any(word in " ".join(spec.terms) for word in ("Sale", "PID", "Order", "Sold"))


def test_a_column_made_from_the_price_is_never_suggested_whatever_its_name():
    sales = town(400).drop(columns="true")
    sales = sales.assign(ppu=sales.price / sales.living_area, stamps=(sales.price * 0.007).round())
    labels = [s.change.label for s in review(fit(sales, "living_area"), sales).suggestions]
    assert "Add nbhd as binaries" in labels
    assert not {"Add ppu", "Add stamps"} & set(labels)
