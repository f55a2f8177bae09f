"""One roll for a whole town in the browser, from its raw file to a signed export."""

import pandas as pd
from playwright.sync_api import expect

from tests.support.browser import parse_amount
from tests.support.real_data import real_data_path


def test_southampton_goes_from_upload_to_a_signed_roll_and_one_export(appraiser, picture):
    page, path = appraiser.page, real_data_path("massgis/southampton_assess.csv")
    appraiser.create_project("Southampton")
    appraiser.import_file("parcels", path)
    appraiser.import_file("sales", path)
    page.get_by_role("button", name="Apply all").click()
    expect(page.locator("#waterfall tbody tr").nth(2)).to_be_visible()
    page.locator('button[value="best"]').click()
    expect(page.get_by_role("link", name="Refine")).to_be_visible(timeout=120_000)
    appraiser.press("Values")
    expect(page.locator("#other-kinds")).to_contain_text("commercial")
    picture("plan-one-class")

    appraiser.press("set up property classes")
    appraiser.press("Use these classes")
    appraiser.press("Values")
    commercial = page.get_by_role("group", name="Commercial")
    commercial.get_by_label("Approach").select_option(label="Trend the prior values")
    commercial.get_by_label("Factor").fill("1.3")
    commercial.get_by_label("Rules of its own").check()
    commercial.get_by_label("Round to").first.fill("1000")
    picture("plan-classes")
    appraiser.press("Value the parcels")
    appraiser.expect_text("Commercial: the total rose 30.0%")
    picture("roll-classes")
    classes = appraiser.table("#classes")
    parcels = pd.read_csv(path, dtype=str).PROP_ID.nunique()
    assert sum(parse_amount(row[2]) for row in classes) == parcels
    total = parse_amount(page.locator(".tiles dd").first.inner_text())

    appraiser.press("Parcels with several rows")
    page.locator("#queue tbody a").first.click()
    value = page.locator("#value").inner_text()
    page.locator("#buildings a").click()
    expect(page.locator("#value")).to_have_text(value)
    picture("parcel-buildings")
    appraiser.press("Back to Roll 1")

    page.locator("#classes").get_by_role("link", name="Commercial").click()
    page.locator("#queue tbody a").first.click()
    appraiser.expect_text("Prior values × 1.3000")
    picture("parcel-trended")
    appraiser.press("Appeal packet")
    appraiser.expect_text("from the trended prior value")
    picture("packet-trended")
    page.go_back()
    appraiser.press("Back to Roll 1")
    appraiser.press("Export these values")
    expect(page.get_by_role("button", name="Download the CAMA file")).to_be_disabled()
    picture("export-large-moves")

    appraiser.press("Sign it")
    appraiser.become_reviewer()
    for box in page.get_by_label("I know").all():
        box.check()
    picture("sign-off-classes")
    appraiser.press("Sign the roll")
    appraiser.expect_heading("Signed by admin")
    appraiser.press("Export these values")
    cama = pd.read_csv(appraiser.download("Download the CAMA file"))
    assert (len(cama), cama.value.sum()) == (parcels, total)
