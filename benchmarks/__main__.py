"""Run every group of benchmarks, or those named, and print Markdown tables."""

import importlib
import sys
import tempfile
from pathlib import Path

from models_app.environment import prepare

# Commands come first: a child's peak memory starts from this process's.
GROUPS = (
    "commands",
    "library",
    "pages",
    "trends",
    "ratios",
    "roll",
    "market",
    "market_speed",
    "workers",
    "crowd",
    "faults",
    "sizes",
)

prepare()  # one BLAS thread, for us and for the peers
with tempfile.TemporaryDirectory() as folder:
    for name in sys.argv[1:] or GROUPS:
        print(flush=True)
        importlib.import_module(f"benchmarks.{name}").main(Path(folder))
