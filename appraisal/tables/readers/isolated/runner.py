"""Run a parser in a subprocess with limits on its memory and time.

A small hostile file can make a native parser abort, or ask for more memory than the machine has.
Here that ends only the subprocess. `multiprocessing` would not do: it imports the caller's main
module again, and Celery's daemon processes cannot use it.
"""

import copyreg
import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, TypeVar

from appraisal.errors import AmbiguousError, AppraisalError

T = TypeVar("T")
BASE_SECONDS = 60
SECONDS_PER_MB = 10
BASE_MEMORY = 4 * 2**30
MEMORY_PER_BYTE = 10


def run_isolated(
    file_type: str, parser: Callable[..., Iterator[T]], content: bytes, *args: object
) -> list[T]:
    """Return what `parser(content, *args)` yields, or raise the AppraisalError that it raises.

    Any other failure is reported as damage to the `file_type`, such as "Parquet file".
    """
    memory_limit = BASE_MEMORY + MEMORY_PER_BYTE * len(content)
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    env["OPENBLAS_NUM_THREADS"] = "1"  # or it reserves memory for a thread on every core
    command = [sys.executable, "-P", "-m", __name__]
    results: list[Any] = []
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=env) as process:
        assert process.stdin and process.stdout
        timer = threading.Timer(BASE_SECONDS + SECONDS_PER_MB * len(content) / 2**20, process.kill)
        timer.start()
        try:
            with suppress(OSError), process.stdin:  # it may have died already
                pickle.dump((parser, (content, *args), memory_limit), process.stdin)
            with suppress(EOFError, pickle.UnpicklingError):  # its output has ended
                while True:
                    results.append(pickle.load(process.stdout))
            process.wait()
        finally:
            timer.cancel()
            process.kill()
    if process.returncode:
        raise AppraisalError(
            f"The {file_type} is damaged, or is too large to unpack. Export its table as CSV."
        )
    error = results.pop()
    if isinstance(error, AppraisalError):
        raise error
    if error:
        raise AppraisalError(f"The {file_type} is damaged. Export it again.") from error
    return results


def _serve() -> None:
    """In the subprocess, run the parser. Send each of its results, and then its error or None."""
    parser, arguments, memory_limit = pickle.load(sys.stdin.buffer)
    with suppress(ImportError, ValueError):  # Windows has no such limit, or it is lower already
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (memory_limit, memory_limit))
    threading.Thread(target=_watch_memory, args=[memory_limit], daemon=True).start()
    # By default, an exception is pickled with only its message.
    copyreg.pickle(AmbiguousError, lambda e: (AmbiguousError, (str(e), e.option, e.choices)))
    error: Exception | None = None
    try:
        for result in parser(*arguments):
            pickle.dump(result, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
    except MemoryError:
        os._exit(1)
    except AppraisalError as refusal:
        error = refusal
    except Exception:
        error = RuntimeError(traceback.format_exc())  # not every exception can be pickled
    pickle.dump(error, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # without the time that it takes to free everything


def _watch_memory(limit: int) -> None:
    """End the subprocess when it passes the limit, since only Linux enforces RLIMIT_DATA."""
    arrow = sys.modules.get("pyarrow")
    used = 0
    while used <= limit:
        time.sleep(0.05)
        if sys.platform == "darwin":
            import resource

            used = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        elif arrow:  # Windows has no `resource`, but Arrow counts what it allocates
            used = arrow.total_allocated_bytes()
    os._exit(1)


if __name__ == "__main__":
    _serve()
