"""The commands that work on the office's stored projects."""

import os
import signal
import sys
from argparse import Namespace
from typing import Any

from appraisal.errors import AppraisalError
from models_app.environment import start_django

_WEB_THREADS = 8
_ROOM_FOR_FORM_FIELDS = 2**20


def start(arguments: Namespace) -> None:
    if arguments.data_dir:
        os.environ["APPRAISAL_DATA_DIR"] = str(arguments.data_dir.resolve())
    start_django()


def serve(arguments: Namespace) -> None:
    start(arguments)
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application
    from django.urls import reverse

    from appraisal.tables.limits import MAX_BYTES
    from models_app.config.server import create_server
    from models_app.core.models.user import User, setup_token
    from models_app.workers import pools

    host = os.environ.get("APPRAISAL_LISTEN", "127.0.0.1")
    try:
        server: Any = create_server(
            get_wsgi_application(),
            host=host,
            port=arguments.port,
            threads=_WEB_THREADS,
            max_request_body_size=MAX_BYTES + _ROOM_FOR_FORM_FIELDS,
            ident="",
        )
    except (OSError, ValueError, OverflowError) as error:
        raise AppraisalError(
            f"Cannot listen on {host} port {arguments.port} ({error}). Try another, with --port."
        ) from error
    migrate()
    if not settings.REDIS_URL:
        pools.start_embedded()
    pools.keep_watch()
    address = settings.PUBLIC_URL or f"http://127.0.0.1:{server.effective_port}"
    lines = [f"Projects are kept in {settings.DATA_DIR}"]
    setup = reverse("setup", args=[setup_token()])
    if not User.objects.exists():
        lines.append(f"Create the first administrator (the link works once):\n  {address}{setup}")
    print(*lines, f"Appraisal Workbench is at {address}/  (Ctrl-C stops it)", sep="\n", flush=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    server.run()


def migrate() -> None:
    from django.core.management import call_command

    _check_database()
    call_command("migrate", verbosity=0)


def _check_database() -> None:
    from django.db import OperationalError

    from models_app.backup.schema import check_not_newer

    try:
        check_not_newer()
    except OperationalError as error:
        raise AppraisalError(f"The database cannot be opened: {error}") from error


def worker(arguments: Namespace) -> None:
    if not os.environ.get("REDIS_URL"):
        raise AppraisalError(
            "A separate worker needs REDIS_URL. Without it, appraisal serve runs the jobs itself."
        )
    start(arguments)
    from models_app.jobs.routing import LANES
    from models_app.workers.pools import run_office_worker

    _check_database()
    run_office_worker(arguments.processes, [arguments.only] if arguments.only else list(LANES))


def manage(arguments: Namespace) -> None:
    start(arguments)
    from django.core.management import execute_from_command_line

    execute_from_command_line(["appraisal manage", *arguments.words])
