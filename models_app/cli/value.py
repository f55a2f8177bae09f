from argparse import Namespace

from appraisal import formatting
from appraisal.approaches.model_file import MAX_BYTES, load_model
from appraisal.tables.readers.chunks import PART_BYTES, read_in_parts
from appraisal.valuation.forecast import has_lags
from appraisal.valuation.streaming import write_values
from appraisal.valuation.totals import Totals
from appraisal.valuation.values import blocks_at_once
from models_app.cli import files
from models_app.cli.terminal import progress_line

_MOST_CAUSES = 10


def value(arguments: Namespace) -> None:
    with progress_line() as progress:
        progress(0, "Reading the model")
        model = load_model(files.start_of(arguments.model, MAX_BYTES))
        parts = (
            [files.read(arguments, progress)]  # a lag looks across rows
            if has_lags(model)
            else read_in_parts(
                arguments.file,
                files.read_options(arguments),
                PART_BYTES * blocks_at_once([model]),
                progress=lambda share, _: progress(0.9 * share, "Valuing the parcels"),
            )
        )
        totals, remarks = files.write(
            arguments.out, lambda file: write_values(model, parts, file, arguments.at_sale_date)
        )
    files.tell([*remarks, *in_words(totals)])


def in_words(totals: Totals) -> list[str]:
    counts = ", ".join(f"{count:,} {status}" for status, count in totals.counts.items())
    return [
        f"{formatting.pluralize(totals.parcels, 'parcel')}: {counts}. "
        f"Total value {formatting.dollars(totals.total_value)}.",
        *(f"  {c.parcels:,} {c.status}: {c.cause}" for c in totals.causes[:_MOST_CAUSES]),
    ]
