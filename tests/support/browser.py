"""Drive the application in Chromium, by the names and labels that a user sees."""

import csv
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

PASSWORD = "made-up test password"
expect.set_options(timeout=30_000)


@contextmanager
def launch_chromium():
    names = [os.environ.get("APPRAISAL_TEST_BROWSER", "chromium-headless-shell")]  # the quickest
    names += ["chromium", "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


def parse_amount(text):
    return float(text.replace("$", "").replace(",", "").replace("−", "-"))


class BrowserUser:
    """A user's browser tab. It collects script errors and any request to another host."""

    def __init__(self, browser, server):
        self.server = server
        self.page = browser.new_page(viewport={"width": 1280, "height": 860})
        self.errors = []
        self.page.on("console", self._note_console_error)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.on("request", self._note_outside_request)

    def _note_console_error(self, message):
        if message.type == "error":
            self.errors.append(message.text)

    def _note_outside_request(self, request):
        if not request.url.startswith((self.server.url + "/", "data:", "blob:")):
            self.errors.append(f"a request to {request.url}")

    def press(self, name):
        """Click the first button or link that has exactly this name."""
        button = self.page.get_by_role("button", name=name, exact=True)
        link = self.page.get_by_role("link", name=name, exact=True)
        button.or_(link).first.click()

    def expect_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def expect_heading(self, text):
        expect(self.page.get_by_role("heading", name=text).first).to_be_visible()

    def expect_charts(self, number, showing=".point"):
        """Wait until the page has drawn this many charts."""
        expect(self.page.locator(f".chart .cartesianlayer {showing}").first).to_be_attached()
        expect(self.page.locator(".js-plotly-plot")).to_have_count(number)

    def create_administrator(self):
        """Create the first administrator, and stay signed in."""
        self.page.goto(self.server.setup_link)
        self.page.get_by_label("Username").fill("admin")
        self.page.get_by_label("Password", exact=True).fill(PASSWORD)
        self.page.get_by_label("Password confirmation").fill(PASSWORD)
        self.press("Create the account")
        self.expect_heading("Value every property")
        return self

    def add_user(self, name):
        """Add an account, and return its password link."""
        self.press("Users")
        self.expect_heading("Add a user")
        self.fill({"Username": name})
        self.press("Add the user")
        return self.page.locator("#link").inner_text()

    def add_member(self, name, *roles):
        self.press("Members")
        form = self.page.get_by_role("form", name="Add a member")
        form.get_by_label("User").select_option(label=name)
        for role in roles:
            form.get_by_label(role).check()
        self.press("Add")
        self.expect_text(f"{name}: ")

    def become_reviewer(self):
        """Take the reviewer role, from a roll's sign-off page."""
        self.press("Take the reviewer role")
        expect(self.page.get_by_role("button", name="Sign the roll")).to_be_visible()

    def create_project(self, name):
        self.page.goto(self.server.url)
        self.press("New project")
        self.page.get_by_label("Name").fill(name)
        self.press("Create the project")

    def upload(self, kind, path):
        self.press("Data")
        self.expect_heading("Data")
        self.page.wait_for_load_state()
        self.page.get_by_label(f"Upload {kind}").set_input_files(path)

    def import_file(self, kind, path):
        self.upload(kind, path)
        self.press("Confirm the columns")
        self.page.wait_for_url("**/screening/" if kind == "sales" else "**/values/")

    def term(self, number=-1):
        """Return a term's row in the model builder."""
        return self.page.locator(".term").nth(number)

    def pick(self, row, label, value):
        """Choose an option in a row of the model builder, and wait for the row to be redrawn."""
        row.evaluate("row => row.dataset.stale = 1")
        row.get_by_label(label, exact=True).select_option(value)
        expect(row).not_to_have_attribute("data-stale", "1")
        expect(self.page.locator(".htmx-settling, .htmx-added")).to_have_count(0)

    def add_term(self, column, **picks):
        self.page.wait_for_load_state()
        before = self.page.locator(".term").count()
        by_name = self.page.locator(f'button[name="add"][value="{column}"]')
        by_name.or_(self.page.get_by_role("button", name=column, exact=True)).first.click()
        expect(self.page.locator(".term:not(.htmx-added)")).to_have_count(before + 1)
        for label, value in picks.items():
            self.pick(self.term(), label.capitalize(), value)
        return self.term()

    def upload_specification(self, path):
        self.page.wait_for_load_state()
        with self.page.expect_navigation():
            self.page.get_by_label("Upload TOML").set_input_files(path)

    def run(self, number):
        """Run the model in the builder, and wait for the results of Model `number`."""
        self.press("Run")
        self.expect_heading("The equation")
        self.expect_heading(f"Model {number}")

    def refine(self, name):
        self.press("Refine")
        self.expect_heading("Build Model")
        self.page.wait_for_load_state()
        self.page.get_by_label("Name").fill(name)

    def table(self, selector):
        """Return the text of a table's body, as a list of rows."""
        rows = self.page.locator(f"{selector} tbody tr")
        return rows.evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.innerText.trim()))")

    def lasso(self, *corners):
        """Drag a lasso. Corners are fractions of the plot's size, from its top left."""
        box = self.page.locator(".nsewdrag").bounding_box()
        points = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners]
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point, steps=4)
        self.page.mouse.up()

    def open_parcel(self, parcel):
        """Find and open a parcel, from a roll's review queue."""
        self.page.get_by_label("Parcel id", exact=True).fill(parcel)
        with self.page.expect_navigation():
            self.press("Find")
        self.press(parcel)
        self.expect_heading(f"Parcel {parcel}")
        self.page.wait_for_load_state("networkidle")

    def fill(self, fields, within=None):
        """Fill in fields, which are given by their labels."""
        self.page.wait_for_load_state()
        for label, content in fields.items():
            labeled = (within or self.page).get_by_label(label, exact=True)
            field = labeled.filter(visible=True).first
            if field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(label=content)
            else:
                field.fill(content)

    def download(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        return Path(download.value.path())

    def download_rows(self, name):
        with self.download(name).open(newline="") as file:
            return list(csv.DictReader(file))

    def value_and_export_the_sample(self):
        """Fit, value and export the sample county, and return the exported rows."""
        self.press("Open the sample county")
        self.press("Open Model 1")
        self.expect_charts(2)
        self.refine("Again")
        self.add_term("lot_area")
        self.run(10)
        self.press("Value parcels")
        self.press("Value the parcels")
        self.press("Export these values")
        return self.download_rows("Download every parcel")
