"""Every page of one made-up office, in a browser 1280 pixels wide."""

import os
import re

import pytest
from django.conf import settings
from django.core.management import call_command
from django.template.loader import render_to_string
from django.test import Client
from playwright.sync_api import expect

from models_app.access.rules import ROUTE_RULES
from models_app.models import Job, Output
from models_app.outages import Outage
from tests.support import expected_access as table
from tests.support.accessibility import axe_source, find_accessibility_problems
from tests.support.backups import temporary_office
from tests.support.browser import BrowserUser, launch_chromium
from tests.support.full_project import build_full_project
from tests.support.office import OfficeClient
from tests.support.server import ServerProcess

FILES = """health office_trail_csv trail_csv read_settings original screened_rows market_workbook
    run_specification run_model run_sales ratio_sales_csv amendment_file output_file download
    dictionary_file"""
PARTS_OF_PAGES = "next_steps untrimmed_cod stability evidence row_evidence roll_ratios job"
NOT_PAGES = {
    *FILES.split(),
    *PARTS_OF_PAGES.split(),
    *(n for n in ROUTE_RULES if n.startswith("api:")),
}


def _fill_office(office):
    records = build_full_project(office)
    office.user.is_superuser = True
    office.user.save()
    Job.objects.filter(status="queued").update(status="cancelled")
    office.post(f"values/{records.roll.pk}/compare/", {"earlier": records.signed.pk})
    office.post(f"values/{records.roll.pk}/verify/")
    office.post("export/model/", {"kind": "sql", "part": 0, "roll": records.roll.pk})
    office.run_jobs()
    records.outputs = list(
        Output.objects.exclude(pk=records.output.pk).values_list("pk", flat=True)
    )
    records.session = office.client.cookies[settings.SESSION_COOKIE_NAME].value
    return records


@pytest.fixture(scope="module")
def visit(tmp_path_factory, django_db_blocker):
    """Opens a route, and returns the appraiser who is looking at it."""
    folder = tmp_path_factory.mktemp("every-page")
    with django_db_blocker.unblock(), temporary_office(folder / "office"):
        call_command("migrate", verbosity=0)
        records = _fill_office(OfficeClient(Client()))
        ids = table.default_url_arguments(records)
        asks = {ask.route: ask for ask in table.route_cases(records) if ask.method == "GET"}
    secret = {"APPRAISAL_SECRET_KEY": settings.SECRET_KEY}
    with ServerProcess(folder, env=secret) as server, launch_chromium() as browser:
        appraiser = BrowserUser(browser, server)
        session = {
            "name": settings.SESSION_COOKIE_NAME,
            "value": records.session,
            "url": server.url,
        }
        appraiser.page.context.add_cookies([session])

        def visit(route, query="", **more):
            answer = appraiser.page.goto(
                server.url + table.case_url(asks[route], ids, **more) + query
            )
            assert answer.status in asks[route].status, route
            return appraiser

        visit.records = records
        yield visit
        assert [fault for fault in appraiser.errors if "status of 4" not in fault] == []
        assert "Traceback" not in server.output()


def _every_state(visit):
    """Each page in turn, and then the other things that some of them show."""
    records = visit.records
    for route in [name for name, rule in ROUTE_RULES.items() if rule.get and name not in NOT_PAGES]:
        yield route, visit(route)
    yield "market run", visit("run", run_id=records.market.pk)
    yield "cancelled run", visit("run", run_id=records.stopped_run.pk)
    yield "signed roll", visit("sign_off", roll_id=records.signed.pk)
    yield "mass appraisal report", visit("report", f"roll={records.roll.pk}", kind="mass-appraisal")
    yield "no study", visit("ratios", "values=nothing")
    yield "bad filter", visit("roll", "least_value=x")
    for output in records.outputs:
        yield f"output {output}", visit("output", output_id=output)
    (appraiser := visit("dataset")).press("lot")
    appraiser.expect_text("Markers for unknown")
    yield "open column", appraiser
    yield "terms", visit("build", f"from={records.run.pk}")
    (appraiser := visit("ratio_standard")).page.locator("#id_level").fill("")
    with appraiser.page.expect_navigation():
        appraiser.press("Save")
    yield "refused form", appraiser
    yield from _mishaps(appraiser)


def _mishaps(appraiser):
    """The pages that say no. Those of a fault are rendered here, as the server renders them."""
    page, home = appraiser.page, appraiser.server.url
    page.locator("[name=csrfmiddlewaretoken]").first.evaluate("field => field.value = 'stale'")
    with page.expect_navigation():
        appraiser.press("Sign out")
    appraiser.expect_heading("That form has expired")
    yield "expired form", appraiser
    for path, status in (
        ("nowhere", 404),
        ("setup/old", 403),
        ("password/1/old", 403),
        ("sign-out", 405),
    ):
        assert page.goto(f"{home}/{path}/").status == status
        yield path.partition("/")[0], appraiser
    for name in ("500", "503"):
        html = render_to_string(f"{name}.html", {"cause": Outage.DATABASE})
        page.route(
            "**/fault/",
            lambda route, _, html=html: route.fulfill(body=html, content_type="text/html"),
            times=1,
        )
        page.goto(f"{home}/fault/")
        yield name, appraiser


def test_no_page_has_a_barrier_or_spills_over(visit):
    axe_source()
    by_page = {}
    for name, appraiser in _every_state(visit):
        if folder := os.environ.get("APPRAISAL_TEST_PICTURES"):
            appraiser.page.screenshot(path=f"{folder}/page {name}.png", full_page=True)
        by_page[name] = find_accessibility_problems(appraiser.page)
    assert {name: faults for name, faults in by_page.items() if faults} == {}


def test_the_audit_finds_a_barrier_that_is_put_there(visit):
    page = visit("new_project").page
    page.locator(".card").evaluate("card => (card.innerHTML += '<input style=min-width:2000px>')")
    assert {fault.split(":")[0] for fault in find_accessibility_problems(page)} == {
        "label",
        "too wide",
    }


_MADE_UP_TABLE = """
<h2>Odd cells</h2><table id="odd">
<thead><tr><th>Name</th><th class="n">Amount</th><th class="n">p</th><th>Sold</th></tr></thead>
<tbody>
<tr class="n"><th>=1+1</th><td>$1,200</td><td>.001</td><td class="l">Feb 2, 2025</td></tr>
<tr class="n"><th>007</th><td>–</td><td>&lt;.001</td><td class="l">Jan 10, 2025</td></tr>
<tr class="n"><th>N10 <small>"new"</small></th><td>−$30.5</td><td>.2</td><td class="l"></td></tr>
<tr class="n"><th>N9</th><td>+4.5%</td><td>.03</td><td class="l">Dec 1, 2024</td></tr>
</tbody><tfoot><tr class="n"><th colspan="3">All</th><td>9</td></tr></tfoot></table>"""


def test_a_table_that_is_swapped_in_sorts_by_keyboard_and_downloads(visit):
    appraiser = visit("new_project")
    page = appraiser.page
    page.evaluate("html => htmx.swap('.card', html, {swapStyle: 'beforeend'})", _MADE_UP_TABLE)
    for heading, direction, names in (
        ("Amount", "descending", "=1+1 N9 N10 007"),
        ("Amount", "ascending", "N10 N9 =1+1 007"),
        ("p", "descending", "N10 N9 =1+1 007"),
        ("Sold", "ascending", "N9 007 =1+1 N10"),
        ("Name", "ascending", "007 =1+1 N9 N10"),
    ):
        page.get_by_role("button", name=heading, exact=True).press("Enter")
        assert [row[0].split()[0] for row in appraiser.table("#odd")] == names.split()
        assert page.locator(f"[aria-sort={direction}]").inner_text() == heading
    assert appraiser.download("Download CSV").read_text("utf-8-sig").splitlines() == [
        '"Name","Name, remark","Amount","p","Sold"',
        '"007",,,"<.001","Jan 10, 2025"',
        '"\'=1+1",,1200,.001,"Feb 2, 2025"',
        '"N9",,4.5%,.03,"Dec 1, 2024"',
        '"N10","""new""",-30.5,.2,',
        '"All",,,,9',
    ]


@pytest.mark.parametrize(
    ("route", "name"),
    [
        ("explore", "explore-price-against-living-area"),
        ("parcel", "parcel-0000001-.*locations"),
    ],
)
def test_a_chart_saves_as_an_image(visit, route, name):
    page = visit(route).page
    with page.expect_download() as download:
        page.get_by_role("button", name="Save image").press("Enter")
    assert re.fullmatch(rf"{name}\.png", download.value.suggested_filename)
    assert download.value.path().read_bytes().startswith(b"\x89PNG")
    assert download.value.path().stat().st_size > 15_000  # a blank one is far smaller


def test_sales_can_be_selected_without_a_mouse(visit):
    appraiser = visit("explore")
    appraiser.expect_charts(1)
    appraiser.page.get_by_text("Select sales without a mouse").press("Enter")
    appraiser.page.keyboard.press("Tab")
    appraiser.page.keyboard.type("0000003, 0000007\n")
    appraiser.expect_heading("2 sales selected")
    expect(appraiser.page.get_by_label("Reason")).to_be_focused()


def test_a_slow_request_shows_progress_until_it_is_answered(visit):
    appraiser, held = visit("explore"), []
    page, sign = appraiser.page, appraiser.page.locator("#working")
    page.route("**/explore/?*", lambda route: held.append(route), times=1)
    appraiser.press("Lot size")
    expect(sign).to_have_text("Working…")
    held[0].continue_()
    appraiser.expect_heading("Price against Lot")
    expect(sign).to_be_empty()


# The test cannot look at a page while it is leaving, so the page presses its own button.
_PRESS_AGAIN_WHEN_SLOW = """button => {
  const sign = document.getElementById("working");
  new MutationObserver(() => sign.textContent && (button.click(), console.log("pressed again")))
    .observe(sign, { childList: true });
  setTimeout(() => button.click());
}"""


def test_a_slow_form_goes_once_and_can_go_again_after_its_download(visit):
    appraiser, held = visit("layout"), []
    page = appraiser.page
    page.route("**/layouts/**", lambda route: held.append(route))
    with page.expect_console_message(lambda message: message.text == "pressed again"):
        page.get_by_role("button", name="Download TOML").evaluate(_PRESS_AGAIN_WHEN_SLOW)
    with page.expect_download():
        held[0].continue_()
    expect(page.locator("#working")).to_be_empty()
    assert len(held) == 1
    page.unroute("**/layouts/**")
    assert "County" in appraiser.download("Download TOML").read_text()
