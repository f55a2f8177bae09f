"""Long work is split into independent subtasks, so that several workers can share it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa

from appraisal.progress import Progress


@dataclass(frozen=True)
class Subtask:
    """One unit of work, such as a fold of a cross-validation or a chunk of parcels."""

    step: str  # for the progress bar
    run: Callable[[], pa.Table]  # returns the same table wherever and however often it is called


# Waits for the result of every subtask, and returns them in order.
PendingResults: TypeAlias = Callable[[Progress], list[pa.Table]]
# Starts subtasks. The caller is free to do other work until it asks for the results.
Executor: TypeAlias = Callable[[Sequence[Subtask]], PendingResults]


def run_serially(subtasks: Sequence[Subtask]) -> PendingResults:
    """The default executor. It runs the subtasks one by one when their results are asked for."""

    def wait(progress: Progress) -> list[pa.Table]:
        results: list[pa.Table] = []
        for subtask in subtasks:
            progress(len(results) / len(subtasks), subtask.step)
            results.append(subtask.run())
        return results

    return wait
