"""Equity comparables: similar parcels' values, for an appeal that claims unequal appraisal."""

from dataclasses import dataclass

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.evidence.adjustments import adjust_to_subject, ground_offsets, rank_comparables
from appraisal.evidence.columns import (
    characteristic_columns,
    display_cells,
    find_size_column,
    street_addresses,
)
from appraisal.roll.ledger import Ledger
from appraisal.roll.schema import NEIGHBORHOOD, LedgerEntry
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.table import Table
from appraisal.tables.text import factorize_text
from appraisal.valuation.amounts import to_floats

_MAX_COMPARABLES = 8
_MAX_CANDIDATES = 400
_MAX_COLUMNS = 4
_SAMPLE_SIZE = 20_000


@dataclass(frozen=True)
class EquityComparable:
    """A parcel of the roll, with its value."""

    row: int
    parcel: str
    address: str
    cells: dict[str, str]  # by column
    value: float
    value_per_unit: float  # value / size, such as $/sq ft; NaN if the size is unknown
    adjusted_value: float  # its value plus the model's adjustments to the subject
    east: float  # of the subject
    north: float


@dataclass(frozen=True)
class EquityComparison:
    """A subject beside its equity comparables."""

    column_names: list[str]  # of the characteristics that are shown
    size_column: str | None  # the column that values are divided by
    subject: EquityComparable
    comparables: list[EquityComparable]

    @property
    def median_adjusted(self) -> float:
        return float(np.median([comparable.adjusted_value for comparable in self.comparables]))

    @property
    def median_per_unit(self) -> float:
        return float(np.median([comparable.value_per_unit for comparable in self.comparables]))

    @property
    def difference_from_median(self) -> float:
        """How far the subject's value is above the median adjusted value, as a share."""
        return self.subject.value / self.median_adjusted - 1


def entry_coordinates(entry: LedgerEntry) -> tuple[float, float]:
    """Return a ledger entry's x and y. Both are NaN if either is blank."""
    if entry.x is None or entry.y is None:
        return np.nan, np.nan
    return entry.x, entry.y


def find_equity_comparables(
    roll: OpenRoll, entry: LedgerEntry, subject: Table, dictionary: DataDictionary
) -> EquityComparison | None:
    """Compare the subject with the most similar of its nearest parcels, if there are any.

    `dictionary` is the parcels file's, which says where the addresses are.
    """
    ledger, property_class = roll.ledger, roll.plan.classes[entry.part]
    if property_class.model is None:  # only a model can adjust one parcel to another
        return None
    rows = nearest_candidate_rows(roll, entry)
    if not len(rows):
        return None
    estimator = roll.estimator.estimator_for(property_class.model)
    candidates = estimator.prepare(roll.records(rows))[0]
    positions = np.searchsorted(ledger.rows, candidates.row_numbers)
    offsets = _offsets(ledger, positions, entry_coordinates(entry))
    best = rank_comparables(estimator, candidates, subject, np.hypot(*offsets))[:_MAX_COMPARABLES]
    if not len(best):
        return None
    names = characteristic_columns(estimator)
    in_model = estimator.model.specification.dictionary
    numeric = [name for name in names if subject.column(name).kind == "number"]
    size_name = find_size_column(
        numeric, in_model if in_model.columns else dictionary, property_class.vacant
    )
    names = sorted(names, key=lambda name: name != size_name)[:_MAX_COLUMNS]  # the size first

    def describe(
        table: Table, ids: list[str], values: FloatArray, adjusted: FloatArray, offsets: FloatArray
    ) -> list[EquityComparable]:
        columns = {name: display_cells(table.column(name)) for name in names}
        sizes = table.column(size_name).values if size_name else np.zeros(len(table))
        return [
            EquityComparable(
                row=int(table.row_numbers[i]),
                parcel=ids[i],
                address=address,
                cells={name: cells[i] for name, cells in columns.items()},
                value=values[i],
                value_per_unit=values[i] / sizes[i] if sizes[i] > 0 else np.nan,
                adjusted_value=adjusted[i],
                east=offsets[0, i],
                north=offsets[1, i],
            )
            for i, address in enumerate(street_addresses(table, dictionary.address_columns))
        ]

    value = np.array([entry.value])
    (described_subject,) = describe(subject, [entry.parcel], value, value, np.zeros((2, 1)))
    chosen = candidates.take(best)
    ids = ledger.take("parcel", positions[best]).to_pylist()
    values = to_floats(ledger.take("value", positions[best]))
    _, amounts = adjust_to_subject(estimator, chosen, subject)
    comparables = describe(chosen, ids, values, values + amounts.sum(axis=1), offsets[:, best])
    return EquityComparison(names, size_name, described_subject, comparables)


def nearest_candidate_rows(roll: OpenRoll, entry: LedgerEntry) -> IntArray:
    """Return the rows of the 400 nearest eligible parcels.

    Without coordinates, these are the parcels of its neighborhood that are nearest to it in the
    file, since files usually run street by street.
    """
    ledger, origin = roll.ledger, entry_coordinates(entry)
    if np.isnan(origin[0]):
        codes, names = factorize_text(ledger.column(NEIGHBORHOOD))
        is_same = np.array([name == entry.neighborhood for name in [*names.to_pylist(), None]])
        positions = _eligible(ledger, entry, np.flatnonzero(is_same[codes]))
        distances = np.abs(ledger.rows[positions] - entry.row).astype(float)
    else:
        positions = _eligible(ledger, entry, _positions_nearby(ledger, entry, origin))
        distances = np.hypot(*_offsets(ledger, positions, origin))
    if len(positions) > _MAX_CANDIDATES:
        nearest = np.argpartition(distances, _MAX_CANDIDATES)[:_MAX_CANDIDATES]
        positions = np.sort(positions[nearest])
    return np.asarray(ledger.take("row", positions))


def _positions_nearby(ledger: Ledger, entry: LedgerEntry, origin: tuple[float, float]) -> IntArray:
    """Return the positions within a radius that a systematic sample shows to hold enough parcels.

    Most of a large roll is then ruled out by its y coordinate alone.
    """
    step = len(ledger.rows) // _SAMPLE_SIZE + 1
    sample = _eligible(ledger, entry, np.arange(0, len(ledger.rows), step))
    distances = np.hypot(*_offsets(ledger, sample, origin))
    distances = np.sort(distances[~np.isnan(distances)])
    needed = _MAX_CANDIDATES // step + 10
    radius = distances[needed] if len(distances) > needed else np.inf
    distance_per_y = ground_offsets(np.zeros(1), np.array([origin[1] + 1]), origin)[1, 0]
    y_differences = np.abs(to_floats(ledger.column("y")) - origin[1])
    band = np.flatnonzero(y_differences <= radius / distance_per_y * 1.01)
    return np.asarray(band[np.hypot(*_offsets(ledger, band, origin)) <= radius])


def _eligible(ledger: Ledger, entry: LedgerEntry, positions: IntArray) -> IntArray:
    """Keep the other valued, one-building parcels of its class, unless they are overridden."""
    eligible = np.asarray(ledger.take("part", positions)) == entry.part
    eligible &= np.asarray(ledger.take("row", positions)) != entry.row
    eligible &= np.asarray(ledger.take("value", positions).is_valid())
    eligible &= np.asarray(ledger.take("model_value", positions).is_valid())  # not a kept value
    eligible &= ~np.asarray(ledger.take("shared", positions))
    eligible &= np.asarray(ledger.take("by_override", positions)) == 0  # it marks an unusual one
    return np.asarray(positions[eligible])


def _offsets(ledger: Ledger, positions: IntArray, origin: tuple[float, float]) -> FloatArray:
    x, y = to_floats(ledger.take("x", positions)), to_floats(ledger.take("y", positions))
    return ground_offsets(x, y, origin)
