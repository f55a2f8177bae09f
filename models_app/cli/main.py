"""The command line. Nothing heavy is imported until a command needs it."""

import argparse
import atexit
import gc
import importlib.util
import io
import os
import sys
from datetime import date
from pathlib import Path
from typing import NoReturn

from appraisal.errors import AmbiguousError, AppraisalError
from models_app.cli import ratio_options
from models_app.environment import set_default_environment


class _ArgumentParser(argparse.ArgumentParser):
    """A parser whose errors are one line, without the usage."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See: {self.prog} --help\n")


def _reading_options() -> _ArgumentParser:
    parser = _ArgumentParser(add_help=False)
    group = parser.add_argument_group("for a file that can be read in more than one way")
    group.add_argument("--settings", type=Path, metavar="FILE.toml", help="saved import settings")
    group.add_argument("--sheet", metavar="NAME", help="a sheet, or a file within a zip")
    group.add_argument("--header-row", type=int, metavar="N", help="from 1; 0 if there is none")
    group.add_argument("--decimal", choices=["point", "comma"])
    group.add_argument("--date-order", choices=["month-first", "day-first", "year-first"])
    group.add_argument("--separator", metavar="CHARACTER")
    group.add_argument("--layout", type=Path, metavar="FILE", help="lines such as: Price 21-30")
    group.add_argument("--starts-with", metavar="TEXT", help="read only lines with this start")
    group.add_argument("--number-in", metavar="COLUMN", help="read only rows with a number in it")
    parser.add_argument("--dictionary", type=Path, metavar="FILE.toml", help="a data dictionary")
    return parser


def _add_revalue_options(parser: _ArgumentParser) -> None:
    add = parser.add_argument
    add("project", metavar="PROJECT", help="its name, or the number in its address")
    add("--sales", type=Path, metavar="FILE", help="a new sales file")
    add("--parcels", type=Path, metavar="FILE", help="a new parcels file")
    add(
        "--replace",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "FILE"),
        help="a new version of another upload that is joined or appended",
    )
    add("--roll", type=int, metavar="N", help="the roll to follow; by default the latest")
    add("--valuation-date", type=date.fromisoformat, metavar="YYYY-MM-DD")
    add("--stop-on-ratio-failure", action="store_true", help="exit with 3, before valuing")
    add("--max-unvalued", type=int, metavar="N", help="with more, exit with 4, before exporting")
    add("--max-missing", type=int, metavar="N", help="if more parcels are missing, exit with 5")
    add(
        "--acknowledge",
        action="append",
        default=[],
        metavar="CLASS",
        help="a class whose total may make a large move; with any other, exit with 6",
    )
    add("--layout", default="", metavar="NAME", help="a saved layout; by default the CAMA file")
    add("--out", type=Path, metavar="FILE", help="write the export here too")


def _parser() -> argparse.ArgumentParser:
    parser = _ArgumentParser(prog="appraisal", description="Value every property from its sales.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    reading = _reading_options()
    printing = _ArgumentParser(add_help=False)
    printing.add_argument("--json", action="store_true", help="print JSON")
    stored = _ArgumentParser(add_help=False)
    stored.add_argument("--data-dir", type=Path, metavar="DIR", help="where projects are kept")

    def command(name: str, module: str, text: str, *parents: _ArgumentParser) -> _ArgumentParser:
        subparser = commands.add_parser(name, help=text, description=text, parents=parents)
        subparser.set_defaults(module=f"models_app.cli.{module}")
        return subparser

    serve = command("serve", "office", "start the web application", stored)
    serve.add_argument("--port", type=int, default=8000, metavar="N", help="default 8000")
    worker = command("worker", "office", "run jobs from Redis", stored)
    worker.add_argument("--processes", type=int, default=2, metavar="N", help="default 2")
    worker.add_argument("--only", choices=["fits", "quick", "bulk"], help="serve only this queue")
    revalue = command("revalue", "revalue", "rerun a project on new files", stored, printing)
    _add_revalue_options(revalue)
    backup = command("backup", "backup", "write the database and files to one file", stored)
    backup.add_argument("file", type=Path, metavar="FILE")
    backup.add_argument(
        "--allow-missing", action="store_true", help="skip stored files that are lost"
    )
    restore = command("restore", "backup", "fill an empty office from a backup", stored)
    restore.add_argument("file", type=Path, metavar="FILE")
    restore.add_argument("--check", action="store_true", help="only check that it is intact")
    manage = command("manage", "office", "run a Django command, such as changepassword", stored)
    manage.add_argument("words", nargs=argparse.REMAINDER)

    auto = command("auto", "auto", "value every parcel from raw files", printing, reading)
    auto.add_argument("file", type=Path, metavar="SALES")
    auto.add_argument("parcels", type=Path, nargs="?", metavar="PARCELS", help="by default SALES")
    auto.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    auto.add_argument("--valuation-date", type=date.fromisoformat, metavar="YYYY-MM-DD")
    inspect = command("inspect", "inspect", "show how a file is read", printing, reading)
    inspect.add_argument("file", type=Path, metavar="FILE")
    inspect.add_argument("--out", type=Path, metavar="CLEAN.csv", help="write a clean copy")
    inspect.add_argument(
        "--dictionary-out", type=Path, metavar="FILE.toml", help="write its data dictionary"
    )
    fit = command("fit", "fit", "calibrate a model on sales", printing, reading)
    fit.add_argument("file", type=Path, metavar="SALES")
    fit.add_argument("--spec", type=Path, required=True, metavar="SPEC.toml")
    fit.add_argument("--out", type=Path, metavar="MODEL", help="write the model")
    fit.add_argument("--diagnostics", action="store_true", help="add findings and suggestions")
    fit.add_argument("--forecast", type=int, metavar="N", help="periods, for a model with lags")
    value = command("value", "value", "value parcels with a model", printing, reading)
    value.add_argument("model", type=Path, metavar="MODEL")
    value.add_argument("file", type=Path, metavar="PARCELS")
    value.add_argument("--out", type=Path, required=True, metavar="VALUES.csv")
    value.add_argument("--at-sale-date", action="store_true", help="not at the valuation date")
    ratio = command("ratio", "ratio", "compare values with sale prices", printing, reading)
    ratio_options.add_ratio_options(ratio)
    sample = command("sample", "sample", "write a made-up county's files")
    sample.add_argument("folder", type=Path, metavar="FOLDER")
    sample.add_argument("--parcels", type=int, metavar="N", help="15,000, or 12,000 houses")
    sample.add_argument("--sales", type=int, metavar="N", help="3,000, or 2,400 of houses")
    sample.add_argument("--houses-only", action="store_true", help="leave out the other classes")
    return parser


def main(argv: list[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    parser = _parser()
    arguments = parser.parse_args(argv)
    if arguments.version:
        print(importlib.import_module("importlib.metadata").version("appraisal-workbench"))
        return 0
    if not arguments.command:
        parser.print_help()
        return 0
    set_default_environment()
    # Importing the libraries makes many objects and no garbage, so collecting would waste 0.3 s.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    _import_numpy_modules_lazily("f2py", "testing")
    try:
        run = getattr(importlib.import_module(arguments.module), arguments.command)
        return int(run(arguments) or 0)
    except AmbiguousError as error:
        option = f"--{error.option.replace('_', '-')}"
        choices = " or ".join(f'{option} "{choice}"' for choice in error.choices)
        return _refuse(f"{error} Add {choices}.")
    except AppraisalError as error:
        return _refuse(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        return _refuse(f"{error.filename or arguments.command}: {error.strerror or error}.")
    except KeyboardInterrupt:
        return 130
    return 0


def _import_numpy_modules_lazily(*parts: str) -> None:
    """Defer NumPy submodules until their first use. SciPy imports them all, which takes 0.1 s."""
    for part in parts:
        name = f"numpy.{part}"
        if name not in sys.modules and (spec := importlib.util.find_spec(name)) and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            sys.modules[name] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(sys.modules["numpy"], part, module)


def _refuse(message: str) -> int:
    print(message, file=sys.stderr)
    return 1
