"""Long work comes in pieces that do not depend on one another, so that others can take some."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa

from appraisal.progress import Progress


@dataclass(frozen=True)
class Piece:
    step: str  # for the progress bar
    work: Callable[[], pa.Table]  # gives the same table wherever and however often it is called


# Waits for every piece's table, in order. Until it is called, the caller is free for other work.
Gather: TypeAlias = Callable[[Progress], list[pa.Table]]
Share: TypeAlias = Callable[[Sequence[Piece]], Gather]


def in_turn(pieces: Sequence[Piece]) -> Gather:
    """With nobody to share them with."""

    def gather(progress: Progress) -> list[pa.Table]:
        found: list[pa.Table] = []
        for piece in pieces:
            progress(len(found) / len(pieces), piece.step)
            found.append(piece.work())
        return found

    return gather
