"""An administrator and a read-only colleague, who comes by single sign-on."""

from playwright.sync_api import expect

from tests.support.appraiser import Appraiser
from tests.support.provider import provider
from tests.support.server import Server


def test_a_colleague_is_invited_signs_on_and_can_only_read(browser, tmp_path):
    with provider() as issuer:
        names = {"ISSUER": issuer, "CLIENT_ID": "workbench", "CLIENT_SECRET": "made-up secret"}
        env = {f"APPRAISAL_OIDC_{name}": each for name, each in names.items()}
        with Server(tmp_path, env=env | {"AUTHLIB_INSECURE_TRANSPORT": ""}) as server:
            admin, reader = Appraiser(browser, server).set_up(), Appraiser(browser, server)
            link = admin.add_user("reader")
            admin.create_project("Made-up town")
            admin.add_member("reader")
            sign_on(reader, link, issuer)
            read(reader)
            admin.press("History")
            admin.sees('Roles: from "not a member" to "read-only"')
            assert admin.faults == [] and "Traceback" not in server.output()


def sign_on(reader, link, issuer):
    def stays_local(route):  # the provider's own page asks an outside host for its style
        local = route.request.url.startswith((issuer, reader.server.url))
        route.continue_() if local else route.abort()

    reader.page.route("**/*", stays_local)
    reader.page.goto(link)
    for button in ("Use single sign-on instead", "Use single sign-on"):
        if button == "Use single sign-on":
            reader.press("Sign out")
            reader.heading("Sign in")
        reader.page.wait_for_load_state()
        reader.press(button)
        reader.page.locator("input[name=sub]").fill("subject-1")
        reader.press("Authorize")
        reader.heading("Projects")


def read(reader):
    reader.press("Made-up town")
    expect(reader.page.get_by_label("Upload sales")).to_be_disabled()
    reader.press("Settings")
    save = reader.page.get_by_role("button", name="Save")
    expect(save).to_be_disabled()
    reader.page.evaluate("document.querySelectorAll(':disabled').forEach(c => c.disabled = false)")
    save.click()
    reader.heading("Your role does not allow that")
