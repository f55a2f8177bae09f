"""The `appraisal value` command: value a file of parcels with a model file."""

from argparse import Namespace
from collections.abc import Iterable

from appraisal import formatting
from appraisal.approaches import MAX_MODEL_BYTES, load_model
from appraisal.tables import CHUNK_BYTES, Table, read_in_chunks
from appraisal.valuation import ValuationTotals, chunk_size_multiple, has_lags, write_values
from models_app.cli import files
from models_app.cli.terminal import progress_line
from models_app.cli.valuation_date import ValuationDate

_MAX_CAUSES = 10


def value(arguments: Namespace) -> None:
    with progress_line() as progress:
        progress(0, "Reading the model")
        model = load_model(files.read_limited(arguments.model, MAX_MODEL_BYTES))
        dictionary = files.read_input_dictionary(arguments)
        if has_lags(model):  # a lag looks across rows, so it needs the whole file
            chunks: Iterable[Table] = [files.read_input_table(arguments, progress)]
        else:
            chunks = read_in_chunks(
                arguments.file,
                files.parse_read_options(arguments),
                CHUNK_BYTES * chunk_size_multiple([model]),
                progress=lambda share, _: progress(0.9 * share, "Valuing the parcels"),
            )
        totals, remarks = files.write_atomically(
            arguments.out,
            lambda file: write_values(model, chunks, file, arguments.at_sale_date, dictionary),
        )
    date = ValuationDate.from_model(model)
    remarks = [*remarks, *describe_totals(totals), date.describe()]
    if arguments.at_sale_date:
        remarks.append("Each row is valued as of its own sale date instead.")
    files.print_remarks(remarks)
    if arguments.json:
        figures = {"parcels": totals.parcels, "counts": totals.counts}
        files.print_json(date.as_json() | figures | {"total_value": totals.total_value})


def describe_totals(totals: ValuationTotals) -> list[str]:
    """Return a line with the counts and total, and one for each of the most common causes."""
    counts = ", ".join(f"{count:,} {status}" for status, count in totals.counts.items())
    return [
        f"{formatting.pluralize(totals.parcels, 'parcel')}: {counts}. "
        f"Total value {formatting.dollars(totals.total_value)}.",
        *(f"  {c.parcels:,} {c.status}: {c.cause}" for c in totals.causes[:_MAX_CAUSES]),
    ]
