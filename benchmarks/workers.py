"""One worker against two, with the market model; and a state's roll of 10M parcels."""

import re
import statistics
import subprocess
from contextlib import ExitStack
from pathlib import Path

from benchmarks.measure import heading, row
from benchmarks.office import king_and_parcels
from tests.support.browser import launch_chromium
from tests.support.fault_injection import DistributedDeployment


def roll_seconds(office):
    """By the workers' logs, so that nobody need keep asking the server."""
    office.start_roll()
    office.client.wait_until_done("rolls", 3600, pause=3)
    return float(re.search(rf"Job {office.roll_job_id()} .* took (\S+) s", office.logs())[1])


def usage(process):
    """CPU seconds of all that it started, and the peak gigabytes of the largest."""
    command = ["ps", "-o", "pid=,times=", "-s", str(process.process.pid)]
    pids, seconds = zip(
        *map(bytes.split, subprocess.check_output(command).splitlines()), strict=True
    )
    states = "".join(Path(f"/proc/{int(pid)}/status").read_text() for pid in pids)
    return sum(map(int, seconds)), max(map(int, re.findall(r"VmHWM:\s+(\d+)", states))) / 2**20


def two_against_one(browser, folder, home):
    """Two offices take turns, since a machine's speed drifts."""
    with ExitStack() as stack:
        offices = []
        for workers in (1, 2):
            (office_folder := home / str(workers)).mkdir()
            office = stack.enter_context(
                DistributedDeployment(office_folder, workers, APPRAISAL_JOB_SILENCE="60")
            )
            offices.append(office.set_up(browser, office.server, *king_and_parcels(folder)))
        _, *turns = [list(map(roll_seconds, offices)) for _ in range(6)]
    one, two = map(statistics.median, zip(*turns, strict=True))
    heading("With the market model", "One worker", "Two", "Faster by")
    row("Value 1M parcels", f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×")


def a_state(browser, folder, home):
    with DistributedDeployment(home, APPRAISAL_JOB_SILENCE="60") as office:
        office.set_up(browser, office.server, *king_and_parcels(folder, 10_000_000))
        heading("At 10M parcels, with two workers", "Measured")
        reading = max(map(usage, office.workers), key=lambda used: used[1])
        row("Reading the file", "{} CPU s, {:.1f} GB".format(*reading))
        for worker in office.workers:
            worker.kill()
        office.workers = [office.compose.worker("--processes", 1) for _ in office.workers]
        roll_seconds(office)
        helper, holder = sorted(map(usage, office.workers), key=lambda used: used[1])
        row("The roll, for the worker that holds it", "{} CPU s, {:.1f} GB".format(*holder))
        row("The roll, for its helper", "{} CPU s, {:.1f} GB".format(*helper))
        for name, path in {"The queue": "values/1/", "A parcel": "values/1/rows/777777/"}.items():
            waits = [office.client.fetch(path).elapsed.total_seconds() for _ in range(3)]
            row(name, f"{waits[0]:.2f} s, then {waits[-1]:.2f} s")
        row("Memory of the web server", f"{usage(office.server)[1]:.1f} GB")
        sizes = sorted(file.stat().st_size / 2**30 for file in home.glob("files/files/*/*"))
        row("The three largest stored files", ", ".join(f"{n:.2f}" for n in sizes[-3:]) + " GB")


def main(folder):
    with launch_chromium() as browser:
        for measure in (two_against_one, a_state):
            (home := folder / measure.__name__).mkdir()
            measure(browser, folder, home)
            print()
