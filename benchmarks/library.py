"""The library, on tables already in memory."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from appraisal.approaches.forms import calibrate
from appraisal.approaches.regression.design import select_regression_sales
from appraisal.approaches.regression.model import fit_regression
from appraisal.approaches.regression.statistics import coefficient_table, regression_anova
from appraisal.sales.description import describe_sample
from appraisal.sales.sample import screen_sales
from appraisal.sales.selection import select_sales
from appraisal.sales.suggestions import suggest_screens
from appraisal.specification import Specification, read_specification
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from benchmarks import peers
from benchmarks.measure import heading, row, seconds
from tests.support.real_data import real_data_path, real_spec_path


def compare(job, ours, peer_name, peer, repeats=5):
    mine, theirs = seconds(ours), seconds(peer, repeats)
    row(job, f"{mine:.3f} s", peer_name, f"{theirs:.3f} s", f"{theirs / mine:.1f}×")


def fit_alone(table, spec):
    fit = fit_regression(select_regression_sales(table, spec)[0], spec).pooled
    return coefficient_table(fit, regression_anova(fit))


def many_candidates():
    random = np.random.default_rng(0)
    x = random.normal(size=(100_000, 200)) + random.normal(size=(100_000, 1))
    frame = pd.DataFrame(x).add_prefix("x")
    price = 300_000 + x[:, :40] @ random.normal(0, 2000, 40) + random.normal(0, 20_000, len(x))
    spec = Specification(price="price", method="stepwise", terms=tuple(frame.columns))
    return as_table(frame.assign(price=price)), spec


def main(folder):
    heading("Library", "Ours", "Peer", "Peer's time", "Faster by")
    path = real_data_path("king/kc_house_data.csv")
    spec = read_specification(real_spec_path("king-additive").read_bytes())
    king, frame = read_table(path), pd.read_csv(path)
    compare(
        "Run King (94 coefficients), against a plain fit",
        lambda: calibrate(king, spec),
        "statsmodels",
        lambda: peers.fit_king(frame),
    )
    compare(
        "The same, with the VIFs",
        lambda: calibrate(king, spec),
        "statsmodels",
        lambda: peers.king_vifs(frame),
        1,
    )
    compare(
        "The same, both cross-validated",
        lambda: calibrate(king, spec),
        "statsmodels",
        lambda: peers.cross_validate_king(frame),
    )
    compare(
        "King's fit and tables alone",
        lambda: fit_alone(king, spec),
        "statsmodels",
        lambda: peers.fit_king(frame),
    )
    for name, work in {
        "King as a hybrid, cross-validated": partial(calibrate, king, replace(spec, form="hybrid")),
        "Stepwise over 200 candidates on 100,000 sales, cross-validated": partial(
            calibrate, *many_candidates()
        ),
    }.items():
        row(name, f"{seconds(work, 3):.3f} s", "", "", "")
    described = describe_sample(king, spec)

    def screen_king():
        rules = tuple(s.screen for s in suggest_screens(screen_sales(king, described), ()))
        return select_sales(king, replace(described, screens=rules))

    row(
        "Suggest King's screening rules, and apply them",
        f"{seconds(screen_king):.3f} s",
        "",
        "",
        "",
    )
