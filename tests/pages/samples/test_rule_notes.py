import numpy as np
import pytest

from appraisal.sales import OutlierScreen
from models_app.models import Decision
from tests.support.tables import houses


@pytest.fixture
def sales(office):
    frame = houses(200).assign(USE_CD=np.resize(["SFR"] * 9 + ["Store"], 200))
    frame["TOT_VAL"] = (frame.price * np.resize([0.9, 0.95, 1, 1.05, 1.1, 1, 1], 200)).round()
    frame.loc[0, ["built", "TOT_VAL"]] = [1950, 5 * frame.price[0]]
    office.add_dataset(frame, prior_value="TOT_VAL")
    return frame


def cod(frame):
    ratios = frame.TOT_VAL / frame.price
    return 100 * (ratios - ratios.median()).abs().mean() / ratios.median()


def test_the_trimmed_cod_is_beside_the_untrimmed_one_before_and_after_applying(office, sales):
    homes = sales[sales.USE_CD == "SFR"]
    expected = (
        f"Prior value has a COD of {cod(homes[1:]):.1f} trimmed and {cod(homes):.1f} untrimmed"
    )
    page = office.get("screening/")
    assert expected in page.text
    keys = [suggestion.key for suggestion in page.context["suggestions"]]
    page = office.post("screening/accept/", {"suggested": keys})
    assert not page.context["suggestions"]
    assert expected in page.text


def test_the_class_rule_says_what_it_took_each_class_for(office, sales):
    text = office.get("screening/").text
    assert "Use code is not SFR" in text
    assert "Left out: 20 commercial (Store)." in text


def test_the_outlier_form_starts_from_a_rule_on_ratios_by_class_and_year(office, sales):
    form = office.post("screening/rule/", {"rule": "outliers"}).context["form"]
    data = {name: value for name, value in form.data.items() if value is not None}
    office.post("screening/", data | {"rule": "outliers", "shown": "outliers", "reason": "Why"})
    assert Decision.objects.get().step == OutlierScreen(
        measure="ratio",
        column="TOT_VAL",
        by="USE_CD",
        period="year",
        pool=True,
        neighborhood=form.data["neighborhood"],
        margin=0.25,
        max_share=0.1,
        year_built="built",
        reason="Why",
    )
