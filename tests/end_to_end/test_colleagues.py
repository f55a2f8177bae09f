"""An administrator and a read-only colleague, who comes by single sign-on."""

from playwright.sync_api import expect

from tests.support.browser import BrowserUser
from tests.support.oidc_provider import run_oidc_provider
from tests.support.server import ServerProcess


def test_a_colleague_is_invited_signs_on_and_can_only_read(browser, tmp_path):
    with run_oidc_provider() as issuer:
        names = {"ISSUER": issuer, "CLIENT_ID": "workbench", "CLIENT_SECRET": "made-up secret"}
        env = {f"APPRAISAL_OIDC_{name}": value for name, value in names.items()}
        with ServerProcess(tmp_path, env=env | {"AUTHLIB_INSECURE_TRANSPORT": ""}) as server:
            admin = BrowserUser(browser, server).create_administrator()
            reader = BrowserUser(browser, server)
            link = admin.add_user("reader")
            admin.create_project("Made-up town")
            admin.add_member("reader")
            connect_and_use_single_sign_on(reader, link, issuer)
            check_read_only(reader)
            admin.press("History")
            admin.expect_text('Roles: from "not a member" to "read-only"')
            assert admin.errors == [] and "Traceback" not in server.output()


def connect_and_use_single_sign_on(reader, link, issuer):
    def block_other_hosts(route):  # the provider's own page asks an outside host for its style
        local = route.request.url.startswith((issuer, reader.server.url))
        if local:
            route.continue_()
        else:
            route.abort()

    def sign_on(button):
        reader.page.wait_for_load_state()
        reader.press(button)
        reader.page.locator("input[name=sub]").fill("subject-1")
        reader.press("Authorize")
        reader.expect_heading("Projects")

    reader.page.route("**/*", block_other_hosts)
    reader.page.goto(link)
    sign_on("Use single sign-on instead")
    reader.press("Sign out")
    reader.expect_heading("Sign in")
    sign_on("Use single sign-on")


def check_read_only(reader):
    reader.press("Made-up town")
    expect(reader.page.get_by_label("Upload sales")).to_be_disabled()
    reader.press("Settings")
    save = reader.page.get_by_role("button", name="Save")
    expect(save).to_be_disabled()
    reader.page.evaluate("document.querySelectorAll(':disabled').forEach(c => c.disabled = false)")
    save.click()
    reader.expect_heading("Your role does not allow that")
