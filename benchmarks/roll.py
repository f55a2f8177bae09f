"""A roll of a million parcels, through the real server, and jobs on it against pandas scripts."""

import os
import statistics
import sys
import time

from benchmarks import peers
from benchmarks.measure import command, heading, large_county, row, seconds
from tests.support.browser import BrowserUser, launch_chromium
from tests.support.server import ServerProcess

PARCEL = 900_001


class Office:
    """Requests in the browser's session, so that only the server's answer is timed."""

    def __init__(self, appraiser):
        self.page = appraiser.page
        cookies = {cookie["name"]: cookie["value"] for cookie in self.page.context.cookies()}
        self.headers = {"X-CSRFToken": cookies["appraisal_csrf"]}

    def fetch(self, address, **body):
        send = self.page.request.post if body else self.page.request.get
        answer = send(address, headers=self.headers, timeout=600_000, **body)
        assert answer.ok, address
        return answer

    def job(self, address, **body):
        """Waits for the page that the job leads to."""
        answer = self.fetch(address, **body)
        while "<progress" in answer.text():
            time.sleep(0.1)
            answer = self.fetch(answer.url)
        assert "Try again" not in answer.text(), answer.text()
        return answer


def once(action):
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def prepare(appraiser, county):
    appraiser.create_project("A million")
    appraiser.import_file("sales", county / "made-up-sales.csv")
    appraiser.press("Models")
    appraiser.press("Build Model 1")
    appraiser.upload_specification(county / "made-up-model-9.toml")
    appraiser.run(1)
    appraiser.import_file("parcels", county / "made-up-parcels.csv")
    return appraiser.page.url.removesuffix("values/")


def time_pages(office, roll):
    api = roll.replace("/projects/", "/api/projects/").replace("values/", "rolls/")
    parcel, cells = f"{roll}rows/{PARCEL}/", {"cell living_area": "2100"}
    heading("At 1M parcels, the server's answer", "First", "Then")
    for name, (address, body) in {
        "The queue, by risk": (roll, {}),
        "Search": (f"{roll}?search=777771", {}),
        "Sort by change, page 9,000": (f"{roll}?sort=-change&page=9000", {}),
        "Sort by parcel id": (f"{roll}?sort=-parcel", {}),
        "Four filters": (f"{roll}?status=ok&concern=change&least_value=200000&most_change=40", {}),
        "Neighborhoods and the map": (f"{roll}areas/", {}),
        "A parcel": (parcel, {}),
        "Its comparable sales and equity comparables": (f"{parcel}evidence/", {}),
        "Its appeal packet": (f"{parcel}packet/", {}),
        "What-if": (f"{parcel}what-if/", {"form": cells}),
        "One value through the API": (f"{api}value", {"data": {"parcel": "0009010000"}}),
        "The export page": (roll.partition("values/")[0] + "export/", {}),
    }.items():
        waits = [once(lambda: office.fetch(address, **body))[0] for _ in range(6)]  # noqa: B023
        row(name, f"{1000 * waits[0]:.0f} ms", f"{1000 * statistics.median(waits[1:]):.0f} ms")
    for name, form in {
        "Save an edit, and show the parcel": lambda n: {
            "action": "edit",
            "edit-reason": "x",
            "cell lot_area": 9000 + n,
        },
        "Override, and show the parcel": lambda n: {
            "action": "value",
            "reason": "x",
            "amount": 9000 + n,
        },
    }.items():
        waits = [once(lambda: office.fetch(parcel, form=form(n)))[0] for n in range(6)]  # noqa: B023
        row(name, f"{1000 * waits[0]:.0f} ms", f"{1000 * statistics.median(waits[1:]):.0f} ms")
    row(
        "Search, after those",
        "",
        f"{1000 * seconds(lambda: office.fetch(f'{roll}?search=777771')):.0f} ms",
    )


def time_jobs(office, project, first, plan, folder):
    def timed(name, action, *peer):
        wait, result = once(action)
        theirs = command(sys.executable, peers.__file__, *peer)[0] if peer else 0
        row(
            name,
            f"{wait:.1f} s",
            *([f"{theirs:.1f} s", f"{theirs / wait:.1f}×"] if peer else ["", ""]),
        )
        return result

    heading("At 1M parcels, from the click to the result", "Ours", "Peer script", "Faster by")
    county, values = large_county(folder), folder / "peer.parquet"
    files = county / "made-up-sales.csv", county / "made-up-parcels.csv", values
    roll = timed(
        "Value a roll", lambda: office.job(f"{project}values/", form=plan), "roll", *files
    ).url
    lines = "".join(f"{10_010 + 970 * n:010},{1000 + n % 900}\n" for n in range(10_000))
    file = {
        "name": "permits.csv",
        "mimeType": "text/csv",
        "buffer": f"parcel_id,living_area\n{lines}".encode(),
    }
    upload = {"reason": "x", "file": file}
    timed("A file of 10,000 changes", lambda: office.job(f"{roll}changes/", multipart=upload))
    factor = {"reason": "x", "amount": 0.99, "seen": 1_000_000}
    timed("A factor on every parcel", lambda: office.job(f"{roll}selection/", form=factor))
    timed("Compare two rolls", lambda: office.job(f"{roll}compare/", form={"earlier": 1}))
    timed("Recompute and check", lambda: office.job(f"{roll}verify/", form={"check": 1}))
    timed(
        "200 appeal packets",
        lambda: office.fetch(
            f"{first}packets/",
            form={"parcels": "\n".join(f"{10_010 + 49_990 * n:010}" for n in range(200))},
        ),
    )
    timed(
        "Download the CAMA file",
        lambda: office.fetch(f"{project}export/1/values.csv"),
        "export",
        values,
        os.devnull,
    )
    layout = {
        "name": "Fixed",
        "format": "fixed",
        "rows": "valued",
        "delimiter": ",",
        "quoting": "none",
    }
    layout |= {
        "encoding": "ascii",
        "line_end": "crlf",
        "numbers": "plain",
        "dates": "YYYY",
        "action": "save",
    }
    layout |= {"form-TOTAL_FORMS": 4, "form-INITIAL_FORMS": 0}
    for index, source in enumerate(("id", "value", "land", "building")):
        layout |= {
            f"form-{index}-source": source,
            f"form-{index}-width": 10,
            f"form-{index}-fill": "zeros",
        }
    office.fetch(f"{project}export/layouts/new/", form=layout)
    timed(
        "A fixed-width file",
        lambda: office.job(f"{project}export/", form={"layout": 1}),
        "fixed",
        values,
        os.devnull,
    )
    sql = {"kind": "sql", "part": 0}
    timed("The model as SQL, reconciled", lambda: office.job(f"{project}export/model/", form=sql))


def main(folder):
    (home := folder / "roll").mkdir()
    county = large_county(folder)
    with ServerProcess(home) as server, launch_chromium() as browser:
        appraiser = BrowserUser(browser, server).create_administrator()
        project, office = prepare(appraiser, county), Office(appraiser)
        plan = {"run": 1, "dataset": 2, "step0": 100, "land": "share", "share": 25}
        roll = office.job(f"{project}values/", form=plan).url
        time_pages(office, roll)
        print()
        time_jobs(office, project, roll, plan, folder)
