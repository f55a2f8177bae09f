"""Find the columns that were computed from the sale price, by their contents alone.

A model that reads one fits its sales almost perfectly, and has nothing to read for unsold parcels.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.dictionary.contents import MIN_VALUES, ColumnSample, rank_correlation
from appraisal.tables.column import Column

_MAX_SALES = 300  # the relations are exact, so a few sales show them
_MAX_PARTNERS = 200  # each column is paired with this many, or the time would grow as a square
_MAX_RESIDUALS = 3
_MIN_PRICE = 1_000  # below it a transfer is a gift, or the regression is not of property
_MIN_RANK_CORRELATION = 0.995
_MAX_GAP_BETWEEN_BANDS = 0.1  # in logs
_MAX_TOLERANCE = 0.02  # in logs: the error that rounding a ratio or a price per foot may cause


def find_price_leaks(
    columns: Sequence[Column], prices: FloatArray, measured: Collection[str] = ()
) -> dict[str, str]:
    """Return a sentence of evidence for each column that follows from the prices.

    The `measured` columns, such as the living area, are known not to. Of a price per foot and an
    area, either is the price divided by the other.
    """
    sold = np.flatnonzero(prices >= _MIN_PRICE)
    if len(sold) < MIN_VALUES or len(np.unique(prices[sold])) < MIN_VALUES / 2:
        return {}
    rows = sold[:: len(sold) // _MAX_SALES + 1]
    samples = [ColumnSample(column.take(rows)) for column in columns if column.kind != "date"]
    numeric = [sample for sample in samples if sample.is_numeric and sample.distinct >= 10]
    partners = sorted(numeric, key=lambda sample: sample.name not in measured)[:_MAX_PARTNERS]
    residuals = dict(_differences(numeric, partners, prices[rows], measured))
    evidence = [
        *_functions_of_price(samples, prices[rows]),
        *_quotients(numeric, partners, "the sale price", prices[rows], measured),
        *residuals.items(),
    ]
    # A building residual over its cost is a leak at one remove.
    for residual in [sample for sample in numeric if sample.name in residuals][:_MAX_RESIDUALS]:
        others = [sample for sample in numeric if sample is not residual]
        evidence += _quotients(others, partners, residual.name, residual.values, measured)
    return {name: sentence for name, sentence in reversed(evidence) if name not in measured}


def _functions_of_price(
    samples: Sequence[ColumnSample], prices: FloatArray
) -> Iterator[tuple[str, str]]:
    """Yield the columns that the price alone decides, such as a transfer tax or a price band."""
    by_price = np.argsort(prices, kind="stable")
    log_prices = np.log(prices[by_price])
    for sample in samples:
        if sample.is_numeric and sample.distinct >= 10:
            log_ratios = _logs(sample.values) - np.log(prices)
            if _constant_share(log_ratios, 0.002) > 0.5:
                yield sample.name, "It is the sale price, or a fixed share of it, in most sales."
            elif abs(rank_correlation(sample.values, prices)) > _MIN_RANK_CORRELATION:
                yield sample.name, "It moves in step with the sale price."
        if sample.distinct <= len(prices) / 5 and _is_price_band(
            sample.codes[by_price], log_prices
        ):
            yield sample.name, "Each of its values is a band of sale prices."


def _is_price_band(codes: IntArray, log_prices: FloatArray) -> bool:
    """Return whether a code, in order of price, changes only to enter its next level.

    Bands cut through a run of similar prices. Two markets that lie far apart are not bands.
    """
    changes = np.flatnonzero(np.diff(codes))
    shares = np.bincount(codes) / len(codes)
    changes_by_chance = len(codes) * (1 - np.sum(shares**2))
    if (
        len(changes) >= len(shares) + 0.01 * len(codes)
        or changes_by_chance <= 5 * len(changes) + 10
    ):
        return False
    return bool(np.median(np.diff(log_prices)[changes]) < _MAX_GAP_BETWEEN_BANDS)


def _quotients(
    samples: Sequence[ColumnSample],
    partners: Sequence[ColumnSample],
    price_name: str,
    prices: FloatArray,
    measured: Collection[str],
) -> Iterator[tuple[str, str]]:
    """Yield each column x that is price ÷ z or z ÷ price, for another column z.

    Then ln x + ln z − ln price, or ln x − ln z + ln price, is constant.
    """
    per_price = np.array([_logs(partner.values) - _logs(prices) for partner in partners])
    for sample in samples:
        log = _logs(sample.values)
        tolerance = min(_spread(log) / 20, _MAX_TOLERANCE)
        for sign in (1, -1):
            for index in _nearly_constant(log + sign * per_price, tolerance):
                other = partners[index]
                is_quotient = other.name in measured or _decimals(sample) >= _decimals(other)
                if is_quotient and other is not sample:
                    top, bottom = (price_name, other.name) if sign > 0 else (other.name, price_name)
                    yield sample.name, f"It is {top} divided by {bottom}."


def _differences(
    samples: Sequence[ColumnSample],
    partners: Sequence[ColumnSample],
    prices: FloatArray,
    measured: Collection[str],
) -> Iterator[tuple[str, str]]:
    """Yield each column that is the price less another, such as a gain or a land residual."""
    values = np.array([partner.values for partner in partners])
    for sample in samples:
        is_informative = (sample.values != 0) & (values != 0)
        for gaps in (prices - values - sample.values, prices - values + sample.values):
            exact = np.sum((np.abs(gaps) <= 1) & is_informative, axis=1)
            for index in np.flatnonzero(exact > max(len(prices) / 2, MIN_VALUES - 1)):
                other = partners[int(index)]
                if other.name in measured or _roundness(sample) <= _roundness(other):
                    yield sample.name, f"It is the gap between the sale price and {other.name}."


def _nearly_constant(rows: FloatArray, tolerance: float) -> list[int]:
    """Return the indices of the rows in which most values agree."""
    # Sorting every row is slow, so a cheap test of successive values comes first.
    agreeing = np.sum(np.abs(np.diff(rows, axis=1)) < 2 * tolerance, axis=1)
    likely = np.flatnonzero(agreeing >= max(rows.shape[1] / 8, MIN_VALUES / 2))
    return [int(index) for index in likely if _constant_share(rows[index], tolerance) > 0.7]


def _constant_share(values: FloatArray, tolerance: float) -> float:
    """Return the share of the known values that lie within `tolerance` of their median."""
    known = values[np.isfinite(values)]
    if len(known) < MIN_VALUES:
        return 0.0
    return float(np.mean(np.abs(known - np.median(known)) < tolerance))


def _logs(values: FloatArray) -> FloatArray:
    return np.log(np.where(values > 0, values, np.nan))


def _spread(values: FloatArray) -> float:
    known = values[np.isfinite(values)]
    return float(np.subtract(*np.quantile(known, [0.9, 0.1]))) if len(known) else 0.0


def _decimals(sample: ColumnSample) -> float:
    return float(np.mean(sample.numbers % 1 > 0))


def _roundness(sample: ColumnSample) -> float:
    return float(np.mean(sample.numbers % 100 == 0))
