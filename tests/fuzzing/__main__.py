"""Fuzz at length, on one core, on Linux or macOS: python -m tests.fuzzing [--seconds N] [TARGET]

The first input that shows each fault is kept in a folder. A hang or an abort is a fault too.
"""

import argparse
import faulthandler
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import django
from hypothesis import HealthCheck, Phase, given, settings

from appraisal.errors import AppraisalError

NAMES = ("expression", "specification", "settings", "model", "table", "backup")
_MAX_SECONDS_PER_INPUT = 20
_MAX_MEMORY = 8 * 2**30


def try_inputs(name, folder, seconds):
    """Run inputs in this child process, printing each one's outcome before taking the next."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.fuzzing.targets import TARGETS

    inputs, use = TARGETS[name]
    end = time.monotonic() + seconds
    resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    warnings.simplefilter("error", RuntimeWarning)
    faulthandler.enable()

    @settings(
        max_examples=200,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(inputs())
    def attempt(content):
        if time.monotonic() < end:
            (folder / "latest").write_bytes(content)
            faulthandler.dump_traceback_later(_MAX_SECONDS_PER_INPUT, exit=True)
            print(json.dumps(run_input(use, content, folder)), flush=True)
            faulthandler.cancel_dump_traceback_later()

    while time.monotonic() < end:
        attempt()


def run_input(use, content, folder):
    try:
        use(content)
    except AppraisalError:
        return "refused"
    except BaseException as error:  # a panic in Rust is not an Exception
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if "site-packages" not in frame.filename][-1]
        fault = f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
        if not (folder / fault).exists():
            (folder / fault).write_bytes(content)
            (folder / f"{fault}.txt").write_text(traceback.format_exc(), errors="replace")
        return fault
    return "read"


def fuzz_target(name, folder, seconds):
    folder.mkdir(parents=True)
    outcomes = []
    end = time.monotonic() + seconds
    while (remaining := end - time.monotonic()) > 1:
        options = [name, "--seconds", str(remaining), "--child", str(folder)]
        run = subprocess.run([sys.executable, "-m", "tests.fuzzing", *options], capture_output=True)
        outcomes += map(json.loads, run.stdout.splitlines())
        if run.returncode:
            fault = f"stopped-{len(outcomes)}"
            outcomes.append(fault)
            assert (folder / "latest").exists(), run.stderr.decode()
            (folder / "latest").rename(folder / fault)
            (folder / f"{fault}.txt").write_bytes(run.stderr)
    faults = sorted(set(outcomes) - {"read", "refused"})
    print(
        f"{name}: {len(outcomes):,} inputs, {outcomes.count('read'):,} read, {len(faults)} faults"
    )
    print(*(f"  {folder / fault}.txt\n" for fault in faults), sep="", end="", flush=True)
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TARGET", help=", ".join(NAMES))
    parser.add_argument("--seconds", type=float, default=60, help="for each target")
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        return try_inputs(arguments.names[0], arguments.child, arguments.seconds)
    folder = Path(tempfile.mkdtemp(prefix="appraisal-fuzzing-"))
    faults = [
        fuzz_target(name, folder / name, arguments.seconds) for name in arguments.names or NAMES
    ]
    return int(any(faults))


sys.exit(main())
