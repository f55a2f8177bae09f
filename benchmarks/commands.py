"""Whole commands, from file to file, each against a script that does the same."""

import sys
from random import Random

from benchmarks import peers
from benchmarks.measure import command, heading, large_county, row
from tests.support.real_data import real_data_path, real_spec_path
from tests.support.server import APPRAISAL_COMMAND


def compare(job, ours, peer, whole=False):
    mine = command(*ours) if whole else command(APPRAISAL_COMMAND, *ours)
    theirs = command(sys.executable, peers.__file__, *peer)
    figures = [f"{time:.2f} s, {memory:,.0f} MB" for time, memory in (mine, theirs)]
    row(job, *figures, f"{theirs[0] / mine[0]:.1f}×")


def million_like(king, path, millions=1):
    """King's rows over and over, each with an id of its own."""
    header, *lines = king.read_text().splitlines()
    with path.open("w") as file:
        print(header, file=file)
        for number in range(millions * 1_000_000):
            print(f'"{number:010}",{lines[number % len(lines)].partition(",")[2]}', file=file)
    return path


def wide_million(ames, path):
    """Numbers, codes and blanks from Ames, with an id, a date and coordinates that vary."""
    header, *lines = (line.split(",") for line in ames.read_text().splitlines())
    rest = [",".join(cells[2:22] + cells[-3:-2]) for cells in (header, *lines)]
    with path.open("w") as file:
        print(f"PID,Sale date,Latitude,Longitude,{rest[0]}", file=file)
        for n in range(1_000_000):
            place = f"{42 + n * 0.618034 % 0.1:.6f},{-93 - n * 0.414214 % 0.1:.6f}"
            date = f"{n % 12 + 1}/{n % 27 + 1}/{2010 + n % 13}"
            print(f"{n:010},{date},{place},{rest[1 + n % len(lines)]}", file=file)
    return path


def many_rates(folder):
    """450 neighborhoods and 50 numbers."""
    random, names = Random(0), [f"x{n}" for n in range(50)]
    tails = [",".join(str(random.randrange(1000)) for _ in names) for _ in range(50_021)]
    with (folder / "rates.csv").open("w") as file:
        print("pid,price,nbhd", *names, sep=",", file=file)
        for n in range(500_000):
            print(
                n,
                random.randrange(10**5, 10**6),
                f"N{n % 450}",
                tails[n % len(tails)],
                sep=",",
                file=file,
            )
    (folder / "rates.toml").write_text(
        f'id = "pid"\nprice = "price"\nterms = {["category(nbhd)", *names]}'
    )
    return folder / "rates.csv", "--spec", folder / "rates.toml"


def main(folder):
    heading("Command", "Ours", "Peer script", "Faster by")
    king = real_data_path("king/kc_house_data.csv")
    model, pickled, out = folder / "model", folder / "pickled", folder / "out.csv"
    spec = real_spec_path("king-additive")
    compare("`fit` King", ["fit", king, "--spec", spec, "--out", model], ["fit", king, pickled])
    for name, parcels in (("King", king), ("1M like King's", million_like(king, folder / "m.csv"))):
        ours = ["value", model, parcels, "--out", out]
        compare(f"`value` {name}", ours, ["value", pickled, parcels, out])
    ten = million_like(king, folder / "m.csv", 10)
    time, memory = command(APPRAISAL_COMMAND, "value", model, ten, "--out", out)
    row("`value` 10M like King's", f"{time:.1f} s, {memory:,.0f} MB", "", "")
    ten.unlink()
    parcels = large_county(folder) / "made-up-parcels.csv"
    compare("`inspect` 1M made-up parcels", ["inspect", parcels], ["inspect", parcels])
    wide = wide_million(real_data_path("ames/ames.csv"), folder / "wide.csv")
    storing = (sys.executable, "-m", "benchmarks.store", wide, folder / "wide.parquet")
    compare(
        "Type and store 1M × 25, against a bare `read_csv`", storing, ["read", wide], whole=True
    )
    time, memory = command(APPRAISAL_COMMAND, "fit", *many_rates(folder))
    row(
        "`fit` 500,000 sales with 500 rates, cross-validated",
        f"{time:.1f} s, {memory:,.0f} MB",
        "",
        "",
    )
    row("`--help`", f"{command(APPRAISAL_COMMAND, '--help')[0]:.2f} s", "", "")
