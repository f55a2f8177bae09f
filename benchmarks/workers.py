"""One worker against two, with the market model; and a state's roll of 10M parcels."""

import re
import statistics
import subprocess
from contextlib import ExitStack
from pathlib import Path

from benchmarks.measure import heading, row
from benchmarks.office import king_and_parcels
from tests.support.appraiser import chromium
from tests.support.drills import Office


def roll_seconds(office):
    """By the workers' logs, so that nobody need keep asking the server."""
    office.start_roll()
    office.client.done("rolls", 3600, pause=3)
    return float(re.search(rf"Job {office.job()} .* took (\S+) s", office.logs())[1])


def peak_gigabytes(process):
    """Of the largest process that it started."""
    listed = subprocess.check_output(
        ["ps", "-o", "pid=", "-s", str(process.process.pid)], text=True
    )
    states = (Path(f"/proc/{pid}/status").read_text() for pid in listed.split())
    peaks = [int(peak) for state in states for peak in re.findall(r"VmHWM:\s+(\d+)", state)]
    return max(peaks) / 2**20


def two_against_one(browser, folder, home):
    """Two offices take turns, since a machine's speed drifts."""
    with ExitStack() as stack:
        offices = []
        for workers in (1, 2):
            (own := home / str(workers)).mkdir()
            office = stack.enter_context(Office(own, workers, APPRAISAL_JOB_SILENCE="60"))
            offices.append(office.set_up(browser, office.server, *king_and_parcels(folder)))
        _, *turns = [list(map(roll_seconds, offices)) for _ in range(6)]
    one, two = map(statistics.median, zip(*turns, strict=True))
    heading("With the market model", "One worker", "Two", "Faster by")
    row("Value 1M parcels", f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×")


def a_state(browser, folder, home):
    with Office(home, APPRAISAL_JOB_SILENCE="60") as office:
        office.set_up(browser, office.server, *king_and_parcels(folder, 10_000_000))
        reading = max(map(float, re.findall(r"\(import, .* took ([\d.]+) s", office.logs())))
        heading("At 10M parcels, with two workers", "Measured")
        row(
            "Reading the file",
            f"{reading:.0f} s, {max(map(peak_gigabytes, office.workers)):.1f} GB",
        )
        for each in office.workers:
            each.kill()
        office.workers = [office.compose.worker("--processes", 1) for _ in office.workers]
        row("The roll", f"{roll_seconds(office):.0f} s")
        helper, holder = sorted(map(peak_gigabytes, office.workers))
        row("Memory of the worker that holds it, and of a helper", f"{holder:.1f}, {helper:.1f} GB")
        for name, path in {"The queue": "values/1/", "A parcel": "values/1/rows/777777/"}.items():
            waits = [office.client.ask(path).elapsed.total_seconds() for _ in range(3)]
            row(name, f"{waits[0]:.2f} s, then {waits[-1]:.2f} s")
        row("Memory of the web server", f"{peak_gigabytes(office.server):.1f} GB")
        sizes = sorted(each.stat().st_size / 2**30 for each in home.glob("files/files/*/*"))
        row("The three largest stored files", ", ".join(f"{n:.2f}" for n in sizes[-3:]) + " GB")


def main(folder):
    with chromium() as browser:
        for measure in (two_against_one, a_state):
            (home := folder / measure.__name__).mkdir()
            measure(browser, folder, home)
            print()
