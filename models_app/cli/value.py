from argparse import Namespace
from functools import partial

from appraisal import wording
from appraisal.calibration.model_file import load_model
from appraisal.exports.cama import write_all_parcels
from appraisal.valuation.totals import totals_of
from appraisal.valuation.values import value_parcels
from models_app.cli import files

_MOST_CAUSES = 10


def value(arguments: Namespace) -> None:
    model = load_model(arguments.model.read_bytes())
    parcels = files.read(arguments)
    valuation = value_parcels(model, parcels, at_sale_date=arguments.at_sale_date)
    files.write(arguments.out, partial(write_all_parcels, valuation))
    totals = totals_of(valuation)
    counts = ", ".join(f"{count:,} {status}" for status, count in totals.counts.items())
    files.tell(
        [
            *parcels.remarks(),
            f"{wording.count(totals.parcels, 'parcel')}: {counts}. "
            f"Total value {wording.dollars(totals.total_value)}.",
            *(f"  {c.parcels:,} {c.status}: {c.cause}" for c in totals.causes[:_MOST_CAUSES]),
        ]
    )
