"""The market model beside LightGBM: accuracy, equity and ranges, on sales that neither saw."""

import numpy as np

import appraisal.approaches.forms
from appraisal.ratios.statistics import ratio_statistics
from appraisal.specification import specification_from_dict
from appraisal.valuation.values import value
from benchmarks import boosting
from benchmarks.counties import COUNTIES
from benchmarks.measure import heading, row


def calibrate(sales, spec):
    return appraisal.approaches.forms.calibrate(sales, specification_from_dict(spec))


def hold_outs(sales):
    yield "every fifth row", sales.index % 5 == 4
    yield "latest 10%", sales["day"] >= sales["day"].quantile(0.9, interpolation="higher")


def coverage(valued, prices):
    inside = ((valued["low"] <= prices) & (prices <= valued["high"])).to_numpy(bool)
    fifths = np.array_split(np.argsort(valued["value"].to_numpy(float)), 5)
    return f"{inside.mean():.1%}", f"{min(inside[rows].mean() for rows in fifths):.1%}"


def main(folder):
    heading(
        *("County", "Held out", "Sales", "COD", "Peer's", "Difference", "Median", "PRD", "Peer's"),
        *("PRB", "Peer's", "In range", "Worst fifth"),
    )
    for name, county in COUNTIES.items():
        sales, spec = county()
        for held_out, held in hold_outs(sales):
            training, testing = sales[~held], sales[held]
            prices = testing[spec["price"]].to_numpy(float)
            valued = value(calibrate(training, spec).model, testing, at_sale_date=True)
            peer = boosting.Peer(training, spec).fit(boosting.SETTINGS[name])
            ours = ratio_statistics(valued["value"].to_numpy(float), prices)
            theirs = ratio_statistics(peer.value(testing), prices)
            row(
                *(name.capitalize(), held_out, f"{len(testing):,}"),
                *(f"{ours.cod:.2f}", f"{theirs.cod:.2f}", f"{ours.cod / theirs.cod - 1:+.1%}"),
                *(f"{ours.median:.3f}", f"{ours.prd:.3f}", f"{theirs.prd:.3f}"),
                *(f"{ours.prb:.3f}", f"{theirs.prb:.3f}", *coverage(valued, prices)),
            )
