"""Run every group of benchmarks, or those named, and print Markdown tables."""

import subprocess
import sys
import tempfile
import time

from models_app.environment import set_default_environment

GROUPS = (
    "commands",
    "library",
    "pages",
    "raw_files",
    "automatic",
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

_RUN = "import pathlib, sys; from benchmarks.{} import main; main(pathlib.Path(sys.argv[1]))"

set_default_environment()  # one BLAS thread, for us and for the peers
failed = []
with tempfile.TemporaryDirectory() as folder:
    for name in sys.argv[1:] or GROUPS:
        print(f"\n## {name}\n", flush=True)
        start = time.perf_counter()
        # Each has its own process, since a child's peak memory starts from its parent's.
        if subprocess.run([sys.executable, "-c", _RUN.format(name), folder]).returncode:
            failed.append(name)
        print(f"\n{(time.perf_counter() - start) / 60:.1f} minutes", flush=True)
sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)
