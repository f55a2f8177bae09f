import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.spatial.distance import cdist
from statsmodels.stats.diagnostic import het_breuschpagan

from appraisal.approaches.forms import calibrate
from appraisal.approaches.regression.statistics import critical_values
from appraisal.diagnostics.context import Probe
from appraisal.diagnostics.findings import findings_of
from appraisal.diagnostics.residuals import morans_i
from appraisal.diagnostics.review import review
from appraisal.sales.roles import Roles
from appraisal.specification import read_specification
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from appraisal.valuation.values import value
from tests.support.market import town
from tests.support.real_data import real, real_spec
from tests.support.tables import fit, houses

TRUE_MODEL = ["rate(area, by=grade)", "lot"]


def test_influence_and_breusch_pagan_are_statsmodels():
    run, peer = (
        fit(sales := houses(), "area", "category(nbhd)"),
        smf.ols("price ~ area + nbhd", sales).fit(),
    )
    influence = peer.get_influence()
    theirs = np.c_[peer.resid_pearson, influence.hat_matrix_diag, influence.cooks_distance[0]]
    np.testing.assert_allclose(run.sales[["standardised", "leverage", "cooks"]], theirs, rtol=1e-8)
    test = run.results.breusch_pagan
    np.testing.assert_allclose(
        [test.statistic, test.p], het_breuschpagan(peer.resid, peer.model.exog)[:2], rtol=1e-8
    )


def test_critical_values_are_the_printed_tables():
    found = critical_values(fit(houses(13), "area", "lot").results.anova)  # F(2, 10) and t(10)
    assert [(round(t, 3), round(f, 2)) for _, t, f in found] == [
        (1.812, 2.92),
        (2.228, 4.10),
        (3.169, 7.56),
    ]


def test_morans_i_is_its_definition_and_its_test_has_the_right_size():
    random = np.random.default_rng(0)
    points = random.uniform(1000, 9000, (300, 2))
    w = (np.argsort(np.argsort(cdist(points, points))) <= 8) - np.eye(300)
    e = np.sin(points[:, 0] / 900) + random.normal(size=300)
    found, e = morans_i(e, *points.T), e - e.mean()
    assert (found.i, found.p < 1e-6) == (pytest.approx(300 / w.sum() * (e @ w @ e) / (e @ e)), True)
    z = [morans_i(random.normal(size=300), *points.T).z for _ in range(300)]
    assert (np.mean(z), np.std(z)) == pytest.approx((0, 1), abs=0.15)


def test_one_wild_sale_is_outlying_influential_and_moves_the_rate():
    sales = houses(100)
    sales.loc[7, ["lot", "price"]] = 90_000, 1_500_000
    found = review(run := fit(sales, *TRUE_MODEL), sales)
    assert (found.outlying_rows, found.influential_rows[0]) == ([8], 8)
    latest, influential = found.stability
    rest = sales.drop(run.sales.cooks.nlargest(3).index)
    assert influential.rates["lot"] == pytest.approx(
        fit(rest, *TRUE_MODEL).results.coefficients[-1].b
    )
    assert abs(latest.moves["lot"]) < 2 < abs(influential.moves["lot"])


def test_a_parcel_inside_every_range_but_unlike_any_sale_is_extrapolation():
    sales = houses().eval("rooms = area / 300 + grade / 4")
    parcels = sales[:2].assign(area=[1000, 3000], rooms=[4, 9.5])
    values = value(fit(sales, "area", "rooms").model, parcels)
    assert values.reason.tolist() == [
        "",
        "Its characteristics, taken together, are outside the sales' range",
    ]


def findings(sales, *terms, **model):
    run = fit(sales, *terms, **model)
    probe = Probe.of(run, as_table(sales), Roles(neighborhood="nbhd"))
    return {finding.kind: finding for finding in findings_of(probe)}, run


def test_the_true_model_draws_no_finding_but_its_verdict():
    found, _ = findings(houses(600), *TRUE_MODEL)
    assert (list(found), found["verdict"].title[-12:]) == (["verdict"], "is very good")


def planted(kind):
    sales, random = houses(600), np.random.default_rng(1)
    terms, noise = list(TRUE_MODEL), random.normal(size=600)
    match kind:
        case "negative constant":
            sales["price"] = sales.area**1.6 * random.lognormal(0, 0.05, 600)
            terms = ["area"]
        case "code as a number":
            terms = ["area", "grade"]
        case "weak term":
            terms += ["built"]
        case "sign":
            sales = sales.assign(baths=np.resize([1, 2, 3, 1, 2, 2, 4], 600)).eval(
                "price = price - 5000 * baths"
            )
            terms += ["baths"]
        case "collinear":
            sales, terms = sales.assign(frontage=sales.lot / 100 + noise), [*terms, "frontage"]
        case "order":
            sales = sales.assign(condition=np.resize([1, 2, 3, 4, 5], 600), nbhd="One")
            sales.price += 9000 * sales.condition.replace({3: 4, 4: 3})
            terms += ["category(condition)"]
        case "thin level":
            sales.loc[:1, "nbhd"] = "Tiny"
            terms += ["category(nbhd)"]
        case "too few sales" | "overfitting":
            sales = sales[:80].assign(**{f"x{n}": random.normal(size=80) for n in range(25)})
            terms += [f"x{n}" for n in range(25)]
        case "curvature":
            sales.price += 900 * np.sqrt(sales.lot)
        case "fanning":
            sales["price"] = sales.area * 120 * random.lognormal(0, 0.15, 600)
            terms = ["area"]
        case "neighborhood":
            sales.price *= np.where(sales.nbhd == "East", 1.2, 1)
        case "period":
            sales.price += 90 * (sales.sold - sales.sold.min()).dt.days
        case "stale":
            sales.loc[:300, "sold"] = np.datetime64("2018-01-01")
        case "leak":
            terms += ["price / area"]
    return sales, terms


@pytest.mark.parametrize(
    "kind",
    [
        *[
            "negative constant",
            "code as a number",
            "weak term",
            "sign",
            "collinear",
            "order",
            "thin level",
            "too few sales",
        ],
        *["overfitting", "curvature", "fanning", "neighborhood", "period", "stale", "leak"],
    ],
)
def test_a_planted_fault_is_found_and_its_fix_makes_a_model_without_it(kind):
    sales, terms = planted(kind)
    found, run = findings(sales, *terms)
    fixed = calibrate(sales, found[kind].fix.applied_to(run.model.specification))
    after = findings_of(Probe.of(fixed, as_table(sales), Roles(neighborhood="nbhd")))
    assert kind not in {finding.kind for finding in after}


def ames(number):
    return read_specification(real_spec(f"ames-{number}").read_bytes())


def test_ames_model_4_draws_the_negative_constant_and_the_code_as_a_number():
    sales = read_table(real("ames/ames.csv"))
    first, second, *_ = review(calibrate(sales, ames(4)), sales).findings
    assert (first.kind, second.title) == (
        "negative constant",
        "Overall Qual is a code, but is used as a number",
    )


def test_from_ames_model_1_the_suggestions_alone_beat_model_9():
    sales, spec = read_table(real("ames/ames.csv")), ames(1)
    for _ in range(6):
        best = review(calibrate(sales, spec), sales).suggestions[0]
        spec = best.change.applied_to(spec)
    reached, nine = (
        calibrate(sales, each).results.cross_validated.ratios.cod for each in (spec, ames(9))
    )
    assert reached == pytest.approx(best.cod, abs=0.02)
    assert reached < nine - 0.5
    assert not any(word in " ".join(spec.terms) for word in ("Sale", "PID", "Order", "Sold"))


def test_a_robust_fit_still_lists_the_sales_that_it_plays_down():
    sales = houses(600)
    sales.loc[:14, "price"] += 150_000
    run = fit(sales, *TRUE_MODEL, robust=True)
    assert set(run.sales.row[:15]) <= set(review(run, sales).outlying_rows)


def test_cooks_distance_by_groups_is_that_of_the_one_model_which_holds_them_all():
    sales = houses(600)
    peer = smf.ols("price ~ nbhd * area", sales).fit().get_influence()
    ours = fit(sales, "area", group_by="nbhd").sales
    np.testing.assert_allclose(ours.leverage, peer.hat_matrix_diag)
    # Each group has its own variance, where the peer has one.
    np.testing.assert_allclose(ours.cooks, peer.cooks_distance[0], rtol=0.5)


def test_a_price_per_square_foot_may_fall_with_size():
    sales = houses(600).eval("price = price + 100000")
    found, run = findings(sales, "area", price="price / area")
    assert run.results.coefficients[1].t < -2
    assert "sign" not in found


def test_a_lag_does_not_jump_over_missing_periods():
    quarters = np.arange("2015-01", "2030-01", 3, "datetime64[M]").astype("datetime64[s]")
    series = houses(60).assign(sold=quarters).drop(range(20, 24))
    found, run = findings(series, "ln(lag(price, 2))")
    assert run.results.summary.n == 56 - 2 - 2
    assert not found.keys() & {"leak", "stale"}


def test_a_column_made_from_the_price_is_never_suggested_whatever_its_name():
    sales = town(400).drop(columns="true")
    sales = sales.assign(ppu=sales.price / sales.living_area, stamps=(sales.price * 0.007).round())
    labels = [each.change.label for each in review(fit(sales, "living_area"), sales).suggestions]
    assert "Add nbhd as binaries" in labels and not {"Add ppu", "Add stamps"} & set(labels)
