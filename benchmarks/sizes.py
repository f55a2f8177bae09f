"""Every feature at every size, in CPU seconds. Each is timed in a process of its own.

python -m benchmarks.sizes --places town tenth --only "^page ratios" --keep FOLDER
"""

import argparse
import cProfile
import gc
import importlib
import json
import logging
import os
import pkgutil
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path

from benchmarks.measure import heading, row
from models_app.environment import set_default_environment, start_django

PLACES = ("town", "king", "tenth", "large")
_FILES = {"workbook": "sales.xlsx", "more_sales": "more-sales.csv", "backup": "office.zip"}


def options(words):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--places", nargs="+", choices=PLACES, default=PLACES)
    parser.add_argument("--only", default="", help="a pattern for the names of the features")
    parser.add_argument("--skip", default="^$", help="likewise")
    parser.add_argument("--keep", type=Path, help="a folder for inputs and records, to use again")
    parser.add_argument("--patience", type=int, default=900, help="CPU seconds for one feature")
    parser.add_argument("--profile", action="store_true", help="write NAME.prof beside the inputs")
    return parser.parse_args(words)


def run_in_child(action, patience=100_000):
    """What `action` returns in a child process, where nothing is remembered, with its peak."""
    gc.freeze()  # or the child would copy every page that it looks over
    with tempfile.TemporaryFile("w+") as answer:
        if not (child := os.fork()):
            try:
                resource.setrlimit(resource.RLIMIT_CPU, (patience, patience + 1))
                signal.signal(signal.SIGXCPU, lambda *_: os._exit(1))
                json.dump(action(), answer)
            except Exception as error:
                traceback.print_exc(-3)
                json.dump({"failed": f"failed: {str(error)[:60]}"}, answer)
            finally:
                answer.flush()
                os._exit(0)
        usage = os.wait4(child, 0)[2]
        answer.seek(0)
        result = json.loads(answer.read() or json.dumps({"failed": f"stopped at {patience} s"}))
    return {"peak": usage.ru_maxrss / 1024} | (result or {})


def cpu_seconds():
    return time.process_time() + sum(os.times()[2:4])


class MissingInputError(Exception):
    """A feature needs a record or a file that does not exist yet."""


class BenchmarkOffice:
    """One place's files, and a signed-in client on its project."""

    def __init__(self, folder):
        from django.test import Client

        from models_app.models import Project, User

        self.folder, self.client = folder, Client(HTTP_HOST="localhost")
        user = User.objects.get_or_create(username="appraiser")[0]
        self.project = Project.objects.get_or_create(name=folder.name)[0]
        self.project.memberships.get_or_create(user=user, administrator=True, reviewer=True)
        self.client.force_login(user)
        self.client.get("/")  # the client loads the middleware at its first request
        self.scratch = tempfile.TemporaryDirectory(dir=folder)
        self.notes = Path(os.environ["APPRAISAL_DATA_DIR"]) / f"{folder.name}.json"
        self.made = json.loads(self.notes.read_text()) if self.notes.exists() else {}

    def __getitem__(self, name):
        if name == "scratch":
            return tempfile.mkdtemp(dir=self.scratch.name)
        if name == "parcel_count":
            from benchmarks import places

            return places.MADE_UP.get(self.folder.name, (0, 21_613))[1]
        files = _FILES | {name.endswith("_file") and name: f"{name[:-5]}.json"}
        known = self.made | {"project": self.project.pk, "office": self.notes.parent}
        known |= {key: file for key, file in files.items() if (self.folder / file).exists()}
        if name not in known:
            raise MissingInputError(name)
        return known[name]

    def restart_the_clock(self):
        self.start = cpu_seconds()

    def note(self, name, record):
        self.notes.write_text(json.dumps(self.made | {name: record}))

    def ids(self, most):
        with (self.folder / "parcels.csv").open() as file:
            lines = [line for _, line in zip(range(most + 1), file, strict=False)]
        return [line.partition(",")[0] for line in lines[1:]]

    def fetch(self, address, form=None, **more):
        address = address.format_map(self)
        address = address if address[:1] == "/" else self.project.get_absolute_url() + address
        answer = self.client.post(address, form, **more) if form else self.client.get(address)
        assert answer.status_code < 400, f"status {answer.status_code}"
        if answer.streaming:
            sum(map(len, answer.streaming_content))
        return answer

    def job(self, address, form):
        from models_app.workers.celery_tasks import run_job

        self.project.jobs.filter(status__in=["queued", "running"]).update(status="cancelled")
        assert self.fetch(address, form).status_code == 302, "refused"
        for job in self.project.jobs.filter(status="queued"):
            run_job(job.pk)
            job.refresh_from_db()
            assert job.status == "done", job.error


def features():
    """Each takes an office. Pages and the API are asked twice."""
    from benchmarks import features as listed
    from tests.support.server import APPRAISAL_COMMAND

    def command(words):
        def run(office):
            done = subprocess.run(
                [APPRAISAL_COMMAND, *words.format_map(office).split()],
                cwd=office.folder,
                capture_output=True,
            )
            assert done.returncode == 0, done.stderr.decode()[-60:]

        return run

    groups = {
        "job": listed.JOBS,
        "page": listed.PAGES,
        "api": listed.API,
        "command": {name: command(words) for name, words in listed.COMMANDS.items()},
        "library": {n: lambda office, f=f: f(office.folder) for n, f in listed.LIBRARY.items()},
    }
    return {
        f"{kind} {name}": action
        for kind, result in groups.items()
        for name, action in result.items()
    }


def timed(name, action, folder, profile):
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    office, kind, times = BenchmarkOffice(folder), name.split()[0], []
    profiler = cProfile.Profile()
    try:
        if kind in ("job", "page", "api") and name != "job sales":
            office["sales"]
        for _ in range(2 if kind in ("page", "api") else 1):
            with CaptureQueriesContext(connection) as queries:
                office.restart_the_clock()
                made = profiler.runcall(action, office) if profile else action(office)
                times.append(cpu_seconds() - office.start)
    except MissingInputError as lacking:
        return {"needs": str(lacking)}
    finally:
        office.scratch.cleanup()
        if profile:
            profiler.dump_stats(folder / f"{re.sub(r'[^a-z0-9]+', '-', name).strip('-')}.prof")
    if kind == "job" and made:
        office.note(name.removeprefix("job "), made)
    return {"times": times, "queries": len(queries) if len(times) > 1 else None}


def measured(name, folder, chosen, known):
    """Whatever it needs is made first. `known` holds the place's figures so far."""
    from benchmarks import places

    while name not in known:
        action = features()[name]
        result = run_in_child(partial(timed, name, action, folder, chosen.profile), chosen.patience)
        if (needs := result.get("needs")) in ("workbook", "more_sales"):
            run_in_child(partial(getattr(places, f"write_{needs}"), folder))
        elif needs:
            maker = f"command fit {needs[:-5]}" if needs.endswith("_file") else f"job {needs}"
            maker = "command backup" if needs == "backup" else maker
            if "failed" in measured(maker, folder, chosen, known):
                known[name] = {"failed": f"needs {needs}"}
        else:
            known[name] = result
            print(f"{folder.name}: {name}: {cell(result)}", file=sys.stderr)
    return known[name]


def cell(result):
    if "failed" in result:
        return result["failed"]
    times = ", then ".join(f"{seconds:.2f} s" for seconds in result["times"])
    queries = f", {result['queries']} queries" if result["queries"] else ""
    return f"{times}, {result['peak']:,.0f} MB{queries}"


def growth(tenth=None, large=None):
    if not (tenth and large and "times" in tenth and "times" in large):
        return ""
    return f"{large['times'][0] / tenth['times'][0]:.1f}×, {large['peak'] / tenth['peak']:.1f}×"


def start_office(folder):
    """As a server is once it has run for a while: all its code and templates are loaded."""
    os.environ["APPRAISAL_DATA_DIR"] = str(folder)
    for name in ("DATABASE_URL", "REDIS_URL", "APPRAISAL_URL", "APPRAISAL_S3_URL"):
        os.environ.pop(name, None)
    start_django()
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connection
    from django.template.loader import get_template
    from django.test.utils import setup_test_environment
    from django.urls import reverse

    import appraisal
    from appraisal.formula.syntax import parse_syntax

    setup_test_environment()
    logging.disable(logging.INFO)
    call_command("migrate", verbosity=0)
    connection.close()  # each child opens its own
    reverse("home"), parse_syntax("0")
    for module in pkgutil.walk_packages(appraisal.__path__, "appraisal."):
        importlib.import_module(module.name)
    for template in (templates := settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html"):
        get_template(str(template.relative_to(templates)))


def figures_of(folder, chosen):
    """One place has an office to itself."""
    from benchmarks import places

    if not (folder / "parcels.csv").exists():
        run_in_child(lambda: places.write_place(folder.name, folder))
    start_office(folder / "office")
    names = [n for n in features() if re.search(chosen.only, n) and not re.search(chosen.skip, n)]
    known = {}
    return {"figures": {name: measured(name, folder, chosen, known) for name in names}}


def report(folder, chosen):
    result = {
        place: run_in_child(partial(figures_of, folder / place, chosen))["figures"]
        for place in chosen.places
    }
    heading("Feature", *result, "Growth in time and memory")
    for name in result[chosen.places[0]]:
        by_place = {place: figures[name] for place, figures in result.items()}
        row(
            name,
            *map(cell, by_place.values()),
            growth(by_place.get("tenth"), by_place.get("large")),
        )


def main(folder):
    report(folder / "sizes", options([]))


if __name__ == "__main__":
    set_default_environment()
    arguments = options(sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        report((arguments.keep or Path(scratch)).resolve(), arguments)
