"""Three real jurisdictions, each from its raw files to one signed roll and one export."""

import re

import pandas as pd
from playwright.sync_api import expect

from tests.support.browser import parse_amount
from tests.support.real_data import real_data_path

MAX_CLICKS = 19  # beyond uploads and joins


def upload_several(appraiser, kind, paths):
    appraiser.upload(kind, paths)
    tags = appraiser.page.locator(f"#{kind} .tag", has_text=re.compile("Read|Confirm"))
    expect(tags).to_have_count(len(paths))


def join(appraiser, main, other):
    """Join the two files whose names have these texts."""
    page = appraiser.page
    appraiser.press("Data")
    appraiser.press("Join two files")
    for label, text in {"To each row of": main, "add the columns of": other}.items():
        page.wait_for_load_state()
        option = page.get_by_label(label).locator("option", has_text=text).first
        appraiser.pick(page.locator("#plan"), label, option.get_attribute("value"))
    appraiser.press("Join")
    appraiser.expect_text("Confirm the columns")


def value_sign_and_export(appraiser):
    """Return the roll's approaches by class and its review file, once the export agrees with it."""
    page = appraiser.page
    page.add_init_script(
        "addEventListener('click', () => sessionStorage.clicks = +(sessionStorage.clicks ?? 0) + 1)"
    )
    appraiser.press("Data")
    appraiser.press("Value everything")
    page.get_by_role("link", name="Review Roll 1").click(timeout=120_000)
    appraiser.expect_heading("By class")
    page.wait_for_load_state()
    approaches = {row[0]: row[1] for row in appraiser.table("#classes")}
    total = parse_amount(page.locator(".tiles dd").first.inner_text())
    appraiser.press("Sign-off")
    appraiser.become_reviewer()
    for box in page.locator("main form").get_by_role("checkbox").all():
        box.check()
    appraiser.press("Sign the roll")
    appraiser.expect_heading("Signed by admin")
    appraiser.press("Export these values")
    cama = pd.read_csv(appraiser.download("Download the CAMA file"), dtype={0: str}, index_col=0)
    assert 0 < int(page.evaluate("sessionStorage.clicks")) <= MAX_CLICKS
    assert cama.index.is_unique
    assert cama["value"].sum() == total
    values = pd.read_csv(appraiser.download("Download every parcel"), dtype={0: str}, index_col=0)
    values = values.dropna(subset="value")
    assert set(values.index) == set(cama.index)
    return approaches, values


def modeled(approaches):
    return {name for name, approach in approaches.items() if approach.startswith("Model")}


def check_against_prior_values(values, path, id_column, prior_column):
    """Check that every parcel has a value, and that no large change is ok."""
    parcels = pd.read_csv(path, dtype={id_column: str}).drop_duplicates(id_column)
    prior = parcels.set_index(parcels[id_column].str.strip())[prior_column].dropna()
    assert set(prior.index) <= set(values.index)
    ok = values["value"][values["status"] == "ok"]
    prior = prior.reindex(ok.index)
    assert (ok.between(0.75 * prior, 1.5 * prior) | ((ok - prior).abs() < 10_000)).all()


def test_charlottesville_is_joined_valued_signed_and_exported(appraiser):
    assessments = real_data_path("charlottesville/assessments.csv")
    folder = real_data_path("charlottesville_gis")
    appraiser.create_project("Charlottesville")
    details = [folder / "base_data.csv", folder / "residential_details_all.csv"]
    upload_several(appraiser, "parcels", [assessments, *details])
    join(appraiser, "assessments", "base_data")
    join(appraiser, "+", "residential")
    appraiser.upload("sales", real_data_path("charlottesville/sales.csv"))
    appraiser.expect_text("Confirm the columns")
    approaches, values = value_sign_and_export(appraiser)
    assert modeled(approaches) == {"Houses", "Condominiums"}
    check_against_prior_values(values, assessments, "ParcelNumber", "CurrentAssessedValue")


def test_southamptons_one_file_is_valued_signed_and_exported(appraiser):
    path = real_data_path("massgis/southampton_assess.csv")
    appraiser.create_project("Southampton")
    appraiser.upload("sales", path)
    appraiser.expect_text("Confirm the columns")
    approaches, values = value_sign_and_export(appraiser)
    assert modeled(approaches) == {"Houses", "Condominiums"}
    check_against_prior_values(values, path, "PROP_ID", "TOTAL_VAL")


def test_milwaukees_sales_are_appended_valued_signed_and_exported(appraiser):
    appraiser.create_project("Milwaukee")
    upload_several(appraiser, "sales", sorted(real_data_path("milwaukee").glob("*_202[23]_*.csv")))
    appraiser.press("Append files")
    appraiser.press("Append")
    appraiser.expect_text("Confirm the columns")
    approaches, values = value_sign_and_export(appraiser)
    assert modeled(approaches) == {"Houses", "Condominiums", "Apartments"}
    assert not values["reason"].str.contains("floor area added").any()  # they are resales
