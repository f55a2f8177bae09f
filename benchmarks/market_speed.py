"""The market model's speed beside LightGBM's, and how it grows. Times are CPU seconds."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd

from appraisal.approaches.model_file import dump_model
from benchmarks import boosting
from benchmarks.counties import king
from benchmarks.market import calibrate
from benchmarks.measure import heading, row
from tests.support.server import APPRAISAL_COMMAND

PARCELS, PEERS_PARCELS = 1_000_000, 50_000


def parcels_like(sales, count):
    """Made up: King's houses again and again, each moved a few hundred yards."""
    random = np.random.default_rng(0)
    parcels = sales.sample(count, replace=True, random_state=0)
    moved = {
        name: (parcels[name] + random.normal(0, 0.002, count)).round(4) for name in ("lat", "long")
    }
    return parcels.assign(id=[f"{n:011}" for n in range(count)], **moved)


def counties_side_by_side(sales, count):
    """Made up: copies of King on a grid, with their own ids and a little noise in their prices."""
    copies = [
        sales.assign(
            id=f"{n}x" + sales["id"],
            lat=sales["lat"] - 0.7 * (n // 5),
            long=sales["long"] + 1.3 * (n % 5),
        )
        for n in range(-(-count // len(sales)))
    ]
    result = pd.concat(copies, ignore_index=True)[:count]
    return result.assign(
        price=(result["price"] * np.random.default_rng(0).lognormal(0, 0.03, count)).round()
    )


def cpu(action):
    start = time.process_time()
    return action(), time.process_time() - start


def process(*words):
    """CPU seconds and peak megabytes. A child's peak starts from its parent's, so that is small."""
    parent = "import os, sys\n"
    parent += "_, code, use = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)\n"
    parent += "print(code, *use[:3])"
    result = subprocess.run([sys.executable, "-c", parent, *words], capture_output=True, text=True)
    status, user, system, peak = map(float, result.stdout.split()[-4:])
    assert status == 0, result.stderr
    return user + system, peak / 1024


def main(folder):
    sales, spec = king()
    training = sales[sales.index % 5 != 4]
    run, ours = cpu(lambda: calibrate(training, spec))
    peer = boosting.Peer(training, spec)
    heading("Job", "Ours", "Peer", "Ratio")
    theirs = cpu(peer.tune)[1]
    row(
        "Calibrate King, with its five folds",
        f"{ours:.1f} s",
        f"{theirs:.0f} s",
        f"{theirs / ours:.0f}x",
    )

    (model := folder / "king.json").write_bytes(dump_model(run.model))
    parcels = parcels_like(sales, PARCELS)
    parcels.drop(columns="day").to_csv(path := folder / "king-parcels.csv", index=False)
    ours, peak = process(APPRAISAL_COMMAND, "value", model, path, "--out", folder / "values.csv")
    peer.fit(boosting.PUBLISHED)
    theirs = cpu(lambda: peer.value(parcels[:PEERS_PARCELS]))[1] * PARCELS / PEERS_PARCELS
    row(
        "Value 1M parcels, CSV to CSV",
        f"{ours:.1f} s, {peak:,.0f} MB",
        f"{theirs:.0f} s",
        f"{theirs / ours:.0f}x",
    )

    print()
    heading("Sales", "Calibrating, with five folds", "A thousand sales")
    for count in (20_000, 100_000, 500_000):
        many = counties_side_by_side(sales, count)
        seconds = cpu(lambda: calibrate(many, spec))[1]  # noqa: B023
        row(f"{count:,}", f"{seconds:.0f} s", f"{1000 * seconds / count:.2f} s")
