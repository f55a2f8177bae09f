"""25 people browse and fit on King, while a market model values 1M parcels again and again."""

import random
import re
import subprocess
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.measure import heading, row
from benchmarks.office import king_and_parcels
from tests.support.browser import PASSWORD, launch_chromium
from tests.support.fault_injection import DistributedDeployment, EmbeddedDeployment
from tests.support.live_client import LiveClient
from tests.support.server import APPRAISAL_COMMAND, user_environment

PEOPLE, SECONDS = 25, 60
THINKING = (1, 5)  # seconds between one person's clicks
FITTING = 0.1  # of the clicks
TERMS = ["sqft_living", "sqft_lot", "bathrooms", "category(grade)", "category(zipcode)", "view"]
COLUMNS = ["sqft_living", "sqft_lot", "yr_built", "bathrooms", "sqft_above"]
PAGES = {
    "Projects": lambda _: "/",
    "Jobs": lambda _: "/jobs/",
    "Data": lambda _: "",
    "Screening": lambda _: "screening/",
    "Scatterplot": lambda pick: f"explore/?x={pick.choice(COLUMNS)}",
    "Map": lambda _: "explore/map/",
    "Models": lambda _: "models/",
    "Market model": lambda _: "runs/1/",
    "Builder": lambda _: "models/new/",
    "Ratios": lambda _: "ratios/",
    "Queue": lambda pick: f"values/1/?page={pick.randint(1, 500)}",
    "Search": lambda pick: f"values/1/?search={pick.randint(10**5, 10**6)}",
    "Parcel": lambda pick: f"values/1/rows/{pick.randint(2, 10**6)}/",
    "Export": lambda _: "export/",
}
_ENROLL = f"""
from django.contrib.auth.hashers import make_password
password = make_password("{PASSWORD}")
for n in range({PEOPLE}):
    user = User.objects.create(username=f"modeler-{{n}}", password=password)
    Membership.objects.create(project_id=1, user=user, modeler=True)
"""


class Person:
    def __init__(self, url, number, waits, errors):
        self.client, self.pick = LiveClient(url, {}), random.Random(number)
        self.waits, self.errors = waits, errors
        self.client.fetch("/sign-in/")
        self.client.fetch("/sign-in/", {"username": f"modeler-{number}", "password": PASSWORD})

    def visit(self, name, path, form=None):
        start = time.perf_counter()
        answer = self.client.send(path, form)
        self.waits[name].append(time.perf_counter() - start)
        if answer.status_code != 200 or "/sign-in/" in answer.url or "Try again" in answer.text:
            self.errors.append((path, answer.status_code))
        return answer

    def fit(self):
        terms, start = self.pick.sample(TERMS, 4), time.perf_counter()
        form = {"id": "id", "price": "price", "date": "date", "constant": "on", "action": "run"}
        form |= {"term": range(4)} | {f"{n}-expression": term for n, term in enumerate(terms)}
        answer = self.visit("Run", "models/new/", form)
        page, text = answer.url.removeprefix(self.client.url), answer.text
        assert "/runs/" in page
        while asking := re.search(r'hx-get="(\S+/jobs/\d+/)" hx-trigger="every (1s)?', text):
            time.sleep(1 if asking[2] else 0.1)
            text = self.visit("progress", asking[1]).text
        assert "The equation" in self.visit("Results", page).text
        self.waits["fit"].append(time.perf_counter() - start)

    def work(self, stop):
        while not stop.wait(self.pick.uniform(*THINKING)):
            if self.pick.random() < FITTING:
                self.fit()
            else:
                name = self.pick.choice(list(PAGES))
                self.visit(name, PAGES[name](self.pick))


def crowd(drill, settings):
    drill.no_fault()
    drill.client.wait_until_done("rolls")
    shell = [APPRAISAL_COMMAND, "manage", "shell", "-v0", "-c", _ENROLL]
    subprocess.run(shell, env=user_environment(**settings), check=True)
    waits, errors, stop, rolls = defaultdict(list), [], threading.Event(), 0
    people = [Person(drill.server.url, n, waits, errors) for n in range(PEOPLE)]
    with ThreadPoolExecutor(PEOPLE) as pool:
        working = [pool.submit(person.work, stop) for person in people]
        end = time.monotonic() + SECONDS
        try:
            while time.monotonic() < end:
                drill.start_roll()
                drill.client.wait_until_done("rolls", pause=2)
                rolls += 1
        finally:
            stop.set()
    for future in working:
        future.result()
    fits, _ = waits.pop("fit"), waits.pop("progress")
    every = np.concatenate(list(waits.values()))
    slowest = max(waits, key=lambda name: np.median(waits[name]))
    row(
        type(drill).__name__,
        f"{len(every):,}",
        str(len(errors)),
        *(f"{1000 * wait:.0f} ms" for wait in np.quantile(every, [0.5, 0.95, 1])),
        f"{slowest}, {1000 * np.median(waits[slowest]):.0f} ms",
        f"{len(fits)}, {np.median(fits):.1f} s",
        str(rolls),
    )
    return waits, errors


def main(folder):
    files = king_and_parcels(folder)
    columns = ("Median", "95th", "Worst", "Slowest page's median", "Fits, and their median")
    heading("Mode", "Pages", "Errors", *columns, "Rolls")
    (alone := folder / "crowd-embedded").mkdir()
    (together := folder / "crowd-office").mkdir()
    with launch_chromium() as browser:
        with EmbeddedDeployment(alone) as drill:
            drill.set_up(browser, drill.server, *files)
            crowd(drill, {"APPRAISAL_DATA_DIR": str(alone / "office")})
        with DistributedDeployment(together, APPRAISAL_JOB_SILENCE="60") as drill:
            drill.set_up(browser, drill.server, *files)
            for worker in drill.workers:
                drill.compose.apply_cpu_shares(worker)
            crowd(drill, drill.compose.environment("web"))
