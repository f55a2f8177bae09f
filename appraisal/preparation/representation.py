"""How the sales differ from the parcels that they are to value."""

from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.tables.column import Column
from appraisal.tables.levels import MOST_LEVELS, UNKNOWN, Levels, natural_order
from appraisal.tables.names import suggests
from appraisal.tables.table import Table

_NOTABLE_GAP = 0.1


@dataclass(frozen=True)
class Representation:
    column: str
    sales: str
    parcels: str
    # The most by which their shares differ: below any one number, or in any set of levels.
    gap: float
    uncovered: int  # parcels beyond the sales' range, or at a level with no sales
    uncovered_levels: tuple[str, ...]
    notable: bool  # large, and more than chance would give this many sales


def representation(sold: Column, every: Column) -> Representation | None:
    """None for a column that has nothing to compare, such as an address."""
    if sold.kind == every.kind == "number" and not suggests(sold.name, "code"):
        return _of_numbers(sold, every)
    if "date" in (sold.kind, every.kind):
        return None
    labels, theirs = every.tally()
    if not 0 < len(labels) <= MOST_LEVELS:
        return None
    sold_labels, counts = sold.tally()
    pairs = zip(sold_labels.to_pylist(), counts.tolist(), strict=True)
    if not (ours := dict(sorted(pairs, key=lambda pair: natural_order(pair[0])))):
        return None
    positions = Levels(np.arange(len(labels)), tuple(labels.to_pylist())).positions_in(list(ours))
    unsold = positions == UNKNOWN
    in_parcels = np.bincount(positions[~unsold], theirs[~unsold], len(ours)) / theirs.sum()
    size = sum(ours.values())
    in_sales = np.array(list(ours.values())) / size
    gap = float(np.maximum(in_sales - in_parcels, 0).sum())
    by_chance = 0.4 * np.sqrt(in_parcels / size).sum() + 1 / np.sqrt(size)
    at = int(np.abs(in_sales - in_parcels).argmax())
    return Representation(
        sold.name,
        f"{in_sales[at]:.1%} {list(ours)[at]}",
        f"{in_parcels[at]:.1%} {list(ours)[at]}",
        gap,
        int(theirs[unsold].sum()),
        tuple(labels.filter(unsold).to_pylist()),
        bool(gap > max(_NOTABLE_GAP, by_chance)),
    )


def _of_numbers(sold: Column, every: Column) -> Representation | None:
    ours, theirs = sold.sorted_numbers(), every.sorted_numbers()
    if not len(ours) or not len(theirs):
        return None
    steps = ours[np.append(True, ours[1:] > ours[:-1])]
    gap = max(
        float(
            np.abs(
                ours.searchsorted(steps, side) / len(ours)
                - theirs.searchsorted(steps, side) / len(theirs)
            ).max()
        )
        for side in ("left", "right")
    )
    sales, parcels = (f"median {formatting.quantity(_middle(v))}" for v in (ours, theirs))
    uncovered = int(
        theirs.searchsorted(ours[0]) + len(theirs) - theirs.searchsorted(ours[-1], "right")
    )
    by_chance = 1.36 / np.sqrt(len(ours))  # Kolmogorov and Smirnov's 5% point
    notable = bool(gap > max(_NOTABLE_GAP, by_chance))
    return Representation(sold.name, sales, parcels, gap, uncovered, (), notable)


def _middle(in_order: FloatArray) -> float:
    return float(in_order[(len(in_order) - 1) // 2] + in_order[len(in_order) // 2]) / 2


def compare_tables(sales: Table, parcels: Table) -> list[Representation]:
    """The columns that both have, those that differ most first."""
    shared = [
        name
        for name in sales.names
        if parcels.find(name) and not any(suggests(name, m) for m in ("id", "record number"))
    ]
    found = filter(None, (representation(sales.glance(n), parcels.glance(n)) for n in shared))
    return sorted(found, key=lambda each: (not each.notable, -each.gap))
