"""The `serve`, `worker` and `manage` commands. They import Django only once it is configured."""

import os
import signal
import sys
from argparse import Namespace

from appraisal.errors import AppraisalError
from models_app.environment import start_django

_WEB_THREADS = 8
_FORM_FIELD_BYTES = 2**20  # allowed in a request on top of the largest upload


def open_office(arguments: Namespace) -> None:
    """Start Django on the data folder that --data-dir names."""
    if arguments.data_dir:
        os.environ["APPRAISAL_DATA_DIR"] = str(arguments.data_dir.resolve())
    start_django()


def serve(arguments: Namespace) -> None:
    """Migrate the database and serve pages. Without Redis, run the workers too."""
    open_office(arguments)
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application

    from appraisal.tables import MAX_FILE_BYTES
    from models_app.accounts.services import make_setup_link
    from models_app.config.server import create_server
    from models_app.core.models.user import User
    from models_app.workers.pools import start_embedded_workers, start_maintenance

    host = os.environ.get("APPRAISAL_LISTEN", "127.0.0.1")
    try:
        server = create_server(
            get_wsgi_application(),
            host=host,
            port=arguments.port,
            threads=_WEB_THREADS,
            max_request_body_size=MAX_FILE_BYTES + _FORM_FIELD_BYTES,
            ident="",
        )
    except (OSError, ValueError, OverflowError) as error:
        problem = f"Cannot listen on {host} port {arguments.port} ({error})"
        raise AppraisalError(f"{problem}. Try another, with --port.") from error
    migrate()
    if not settings.REDIS_URL:
        start_embedded_workers()
    start_maintenance()
    url = settings.PUBLIC_URL or f"http://127.0.0.1:{server.effective_port}"
    print(f"Projects are kept in {settings.DATA_DIR}")
    if not User.objects.exists():
        print(f"Create the first administrator (the link works once):\n  {url}{make_setup_link()}")
    print(f"Appraisal Workbench is at {url}/  (Ctrl-C stops it)", flush=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    server.run()


def migrate() -> None:
    from django.core.management import call_command

    _check_database()
    call_command("migrate", verbosity=0)


def _check_database() -> None:
    from django.db import OperationalError

    from models_app.backup.schema import check_database_not_newer

    try:
        check_database_not_newer()
    except OperationalError as error:
        raise AppraisalError(f"The database cannot be opened: {error}") from error


def worker(arguments: Namespace) -> None:
    if not os.environ.get("REDIS_URL"):
        raise AppraisalError(
            "A separate worker needs REDIS_URL. Without it, appraisal serve runs the jobs itself."
        )
    open_office(arguments)
    from models_app.jobs.routing import JobQueue
    from models_app.workers.pools import run_worker_pools

    _check_database()
    run_worker_pools(arguments.processes, [arguments.only] if arguments.only else list(JobQueue))


def manage(arguments: Namespace) -> None:
    open_office(arguments)
    from django.core.management import execute_from_command_line

    execute_from_command_line(["appraisal manage", *arguments.words])
