"""The library, on tables already in memory."""

from dataclasses import replace

import pandas as pd

from appraisal.calibration.forms import calibrate
from appraisal.ratios.study import ratio_study
from appraisal.sales.roles import suggest_roles
from appraisal.sales.sample import screen
from appraisal.sales.selection import select_sales
from appraisal.sales.suggestions import suggest_screens
from appraisal.specification import read_specification
from appraisal.tables.profile import profile_table
from appraisal.tables.reading import read_table
from benchmarks import peers
from benchmarks.measure import heading, row, seconds
from tests.support.real_data import real, real_spec


def compare(job, ours, peer_name, peer):
    mine, theirs = seconds(ours), seconds(peer)
    row(job, f"{mine:.3f} s", peer_name, f"{theirs:.3f} s", f"{theirs / mine:.1f}×")


def main(folder):
    heading("Library", "Ours", "Peer", "Peer's time", "Faster by")
    path = real("king/kc_house_data.csv")
    spec = read_specification(real_spec("king-additive").read_bytes())
    king, frame = read_table(path), pd.read_csv(path)
    compare(
        "Fit King: 21,613 sales, 94 coefficients",
        lambda: calibrate(king, spec),
        "statsmodels",
        lambda: peers.fit_king(frame),
    )
    roles = suggest_roles(profile_table(king))

    def screen_king():
        rules = tuple(s.screen for s in suggest_screens(screen(king, spec), (), roles))
        return select_sales(king, replace(spec, screens=rules))

    row(
        "Suggest King's screening rules, and apply them",
        f"{seconds(screen_king):.3f} s",
        "",
        "",
        "",
    )
    path = real("cook/cook_sales_assessed.csv")
    cook, cook_frame = read_table(path), pd.read_csv(path)
    compare(
        "COD, PRD and PRB of Cook: 346,164 sales",
        lambda: ratio_study(cook, "ASSESSED_VALUE", "SALE_PRICE"),
        "assesspy",
        lambda: peers.ratio_of(cook_frame),
    )
