"""Ratio studies through the library, the command and the pages."""

import sys
import time
import warnings

import numpy as np

from benchmarks.measure import command, heading, large_county, row, seconds
from tests.support.real_data import real_data_path
from tests.support.server import APPRAISAL_COMMAND

COLUMNS = ("ASSESSED_VALUE", "SALE_PRICE")
TABS = {
    "": "Summary",
    "groups/": "Groups",
    "places/": "Time and place",
    "change/": "Before and after",
    "like/": "Like properties",
    "chasing/": "Sales chasing",
    "representation/": "Representation",
    "sales/": "Sales",
}
FILES = {
    "sales.csv": "The sales as CSV",
    "reports/ratio-study.html": "The report",
    "reports/ratio-study.xlsx": "Its workbook",
}


def peer(frame, names=("cod", "prd", "prb", "mki")):
    import assesspy

    frame = frame[(frame.ASSESSED_VALUE > 0) & (frame.SALE_PRICE > 0)].reset_index()
    with warnings.catch_warnings(action="ignore"):
        return [getattr(assesspy, name)(frame.ASSESSED_VALUE, frame.SALE_PRICE) for name in names]


def cpu_seconds(action, repeats):
    action()
    start = time.process_time()
    for _ in range(repeats):
        action()
    return (time.process_time() - start) / repeats


def library(cook):
    import pandas as pd

    from appraisal.ratios.table_study import ratio_study
    from appraisal.reports.group_blocks import grouping_blocks
    from appraisal.reports.ratio_blocks import summary_blocks
    from appraisal.tables.column import Column
    from appraisal.tables.readers.files import read_table

    frame = pd.read_csv(cook)
    frame["area"] = pd.factorize(frame.PIN // 10**7)[0] % 1_000  # made up from the tax blocks
    table = read_table(cook).with_columns([Column("area", "number", frame.area.to_numpy(float))])

    def points():
        study = ratio_study(table, *COLUMNS)
        return study.measure(study.pairs, only=("cod", "prd", "prb", "mki"))

    def whole():
        study = ratio_study(table, *COLUMNS)
        return summary_blocks(study), grouping_blocks(study, "levels:area")

    heading("Cook's 346,164 sales, in CPU time", "Ours", "assesspy", "Faster by")
    for job, ours, theirs in (
        ("COD, PRD, PRB and MKI (ours with intervals)", points, lambda: peer(frame)),
        (
            "Every statistic, interval, verdict and chart over 1,000 groups (assesspy: those four)",
            whole,
            lambda: [peer(group) for _, group in frame.groupby("area") if len(group) > 5],
        ),
    ):
        mine, others = cpu_seconds(ours, 5), cpu_seconds(theirs, 1)
        row(job, f"{mine:.3f} s", f"{others:.2f} s", f"{others / mine:.0f}×")


def commands(cook, folder):
    words = [APPRAISAL_COMMAND, "ratio", cook, "--value", COLUMNS[0], "--price", COLUMNS[1]]
    theirs = command(sys.executable, "-m", "benchmarks.ratios", cook)[0]
    heading("Cook, as a whole process", "Ours", "A pandas and assesspy script", "Faster by")
    mine = command(*words)[0]
    row("`appraisal ratio`", f"{mine:.2f} s", f"{theirs:.2f} s", f"{theirs / mine:.1f}×")
    report = command(*words, "--date", "SALE_YEAR", "--report", folder / "cook.html")[0]
    row("The same, with the report", f"{report:.2f} s", "", "")


def pages(cook, folder):
    from tests.support.browser import BrowserUser, launch_chromium
    from tests.support.server import ServerProcess

    county, waits = large_county(folder), {}
    (office := folder / "ratios").mkdir()
    with ServerProcess(office) as server, launch_chromium() as browser:
        appraiser = BrowserUser(browser, server).create_administrator()
        page = appraiser.page

        def visit(name, query=""):
            """Each first visit is to a study that has not been seen, so nothing is remembered."""
            project = page.url.split("/projects/")[1].split("/")[0]
            for at, tab in enumerate((*TABS, *FILES)):
                address = f"{server.url}/projects/{project}/ratios/{tab}?{query}"
                firsts = []
                for day in range(1, 4):
                    start = time.perf_counter()
                    answer = page.request.get(fresh := f"{address}&first={1900 + at}-01-0{day}")
                    firsts.append(time.perf_counter() - start)
                    assert answer.ok and b"cannot be studied" not in answer.body()
                again = (
                    seconds(lambda fresh=fresh: page.request.get(fresh), 3) if tab in TABS else None
                )
                wait = f"{np.median(firsts):.2f} s" + (f", then {again:.2f} s" if again else "")
                waits.setdefault((TABS | FILES)[tab], {})[name] = wait

        appraiser.create_project("Cook")
        appraiser.import_file("sales", cook)
        visit("Cook's own values")
        appraiser.create_project("Made up")
        appraiser.import_file("sales", county / "made-up-sales.csv")
        appraiser.press("Models")
        appraiser.press("Build Model 1")
        appraiser.upload_specification(county / "made-up-model-9.toml")
        appraiser.run(1)
        visit("A model of 100,000 sales")
        appraiser.import_file("parcels", county / "made-up-parcels.csv")
        appraiser.press("Value the parcels")
        appraiser.expect_heading("Roll 1")
        visit("Its roll of 1M parcels", "roll=1")
    heading("The server's answer", *waits["Summary"])
    for tab, results in waits.items():
        row(tab, *results.values())


def simulations():
    """On made-up sales, whose truth is known."""
    from appraisal.ratios.definitions import RATIO_STATISTICS
    from appraisal.ratios.estimates import estimate_ratios
    from appraisal.ratios.standard import RatioStandard
    from appraisal.ratios.verdicts import FAILS, overall_verdict
    from tests.support.ratios import chasing_signs, plant_chasing, simulate_sales, simulate_town

    def samples(size, trials=2_000, **planted):
        return estimate_ratios(
            *simulate_sales(size * trials, size, **planted), np.repeat(np.arange(trials), size)
        )

    sizes, (truth,) = (10, 25, 100, 600), estimate_ratios(*simulate_sales(4_000_000))
    drawn = [samples(size) for size in sizes]
    heading("90% intervals that hold the truth, of 2,000", *(f"{size} sales" for size in sizes))
    for key, about in RATIO_STATISTICS.items():
        true = 0 if key == "vei" else truth[key].point
        held = [np.mean([f[key].low <= true <= f[key].high for f in results]) for results in drawn]
        row(about.name, *(f"{share:.1%}" if share else "" for share in held))
    print()
    sizes = (100, 600)
    heading("Rolls that are faulted", *(f"{size} sales" for size in sizes))
    for name, tilt in (("Fair values", 0), ("Values 7% lower each time worth doubles", -0.1)):
        verdicts = [
            [overall_verdict(f, RatioStandard()).word for f in samples(n, tilt=tilt)] for n in sizes
        ]
        row(name, *(f"{words.count(FAILS) / len(words):.1%}" for words in verdicts))
    for share in (0, 0.1, 0.3):
        results = [
            np.mean(
                [
                    bool(chasing_signs(plant_chasing(simulate_town(1_500, seed), share, sold=n), n))
                    for seed in range(200)
                ]
            )
            for n in sizes
        ]
        row(f"{share:.0%} of the earlier half of the sales chased", *(f"{x:.1%}" for x in results))


def main(folder):
    cook = real_data_path("cook/cook_sales_assessed.csv")
    for part in (
        lambda: commands(cook, folder),
        lambda: library(cook),
        lambda: pages(cook, folder),
    ):
        part()
        print()
    simulations()


if __name__ == "__main__":
    import pandas as pd

    print(peer(pd.read_csv(sys.argv[1])))
