"""Property classes in the browser, on two real jurisdictions."""

import pandas as pd
from playwright.sync_api import expect

from tests.support.browser import parse_amount
from tests.support.real_data import real_data_path


def switch_class(appraiser, name):
    switcher = appraiser.page.get_by_role("navigation", name="Property class")
    switcher.get_by_role("link", name=name).click()
    expect(switcher.locator("[aria-current]")).to_contain_text(name)


def overview(appraiser):
    appraiser.press("Overview")
    appraiser.expect_text("Where each property class stands")
    return {row[0].splitlines()[0]: row[1:] for row in appraiser.table("#overview")}


def screen_and_model(appraiser):
    appraiser.page.get_by_role("button", name="Apply all").click()
    expect(appraiser.page.locator("#waterfall")).to_contain_text("Apply to all classes")
    appraiser.page.locator('button[value="best"]').click()
    appraiser.expect_heading("Model 1: The market model")
    expect(appraiser.page.get_by_role("link", name="Refine")).to_be_visible(timeout=120_000)


def test_southampton_is_valued_class_by_class(appraiser, picture):
    page, path = appraiser.page, real_data_path("massgis/southampton_assess.csv")
    appraiser.create_project("Southampton")
    appraiser.import_file("parcels", path)
    appraiser.import_file("sales", path)
    appraiser.press("Classes")
    picture("classes-suggested")
    appraiser.press("Use these classes")
    appraiser.press("Screen the sales")
    screen_and_model(appraiser)
    picture("classes-run")
    appraiser.press("Data")
    appraiser.press("Screening")
    page.get_by_label("Kind of rule").select_option("duplicates")
    expect(page.get_by_label("Applies to").locator(":checked")).to_have_text("All classes")
    picture("classes-screening")
    overview(appraiser)
    page.get_by_role("row", name="Commercial").get_by_role("link", name="Prior values").click()
    page.get_by_label("by a stated factor").check()
    appraiser.fill({"Factor": "1.05", "Reason": "The regional index"})
    picture("classes-approach")
    appraiser.press("Save the approach")
    appraiser.press("Value the parcels")
    page.get_by_role("button", name="Value the parcels").click()
    appraiser.expect_heading("Roll 1")
    rows = overview(appraiser)
    picture("classes-overview")
    assert sum(parse_amount(row[0]) for row in rows.values()) == pd.read_csv(path).PROP_ID.nunique()
    assert rows["Houses"][2].startswith("Model 1")
    assert rows["Commercial"][6] == "+5.0%"


def test_milwaukees_classes_are_edited_and_keep_their_place_after_back(appraiser, picture):
    page, path = appraiser.page, real_data_path("milwaukee/armslengthsales_2023_valid.csv")
    sales = pd.read_csv(path)
    appraiser.create_project("Milwaukee")
    appraiser.import_file("sales", path)
    appraiser.press("Classes")
    appraiser.press("Use these classes")
    appraiser.press("Change the classes")
    appraiser.press("Add a class")
    appraiser.fill({"Name": "Duplexes", "Condition": "Units = 2", "Pool its sales with": "Houses"})
    page.get_by_label("Residential", exact=True).check()
    picture("classes-form")
    appraiser.press("Save the class")
    appraiser.expect_text("Pooled with Houses")
    picture("classes-list")
    appraiser.press("Explore")
    switch_class(appraiser, "Condominiums")
    appraiser.press("By group")
    switch_class(appraiser, "Houses + Duplexes")
    page.go_back()
    appraiser.expect_text(f"{(sales.PropType == 'Condominium').sum()} sales")
    picture("classes-explore")
    rows = overview(appraiser)
    picture("classes-milwaukee")
    duplexes = sales.query("PropType == 'Residential' and Units == 2")
    assert parse_amount(rows["Duplexes"][1]) == len(duplexes)
