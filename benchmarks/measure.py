"""Timing, and the inputs that several benchmarks share."""

import os
import statistics
import subprocess
import time

from tests.support.server import APPRAISAL_COMMAND


def seconds(action, repeats=5):
    """The median, after one run to warm up."""
    action()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*words):
    """A whole process's median seconds and peak megabytes."""
    peaks = []

    def run():
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, words
        peaks.append(usage.ru_maxrss / 1024)

    return seconds(run, 3), max(peaks)


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def large_county(folder):
    """A million made-up houses, and 100,000 sales."""
    county = folder / "county"
    if not county.exists():
        sizes = ["--parcels", "1000000", "--sales", "100000", "--houses-only"]
        subprocess.run(
            [APPRAISAL_COMMAND, "sample", county, *sizes], check=True, capture_output=True
        )
    return county
