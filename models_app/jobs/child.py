"""A warm process that does the embedded worker's jobs."""

import multiprocessing
import os
import signal
import threading
import uuid
from multiprocessing.connection import Connection

from models_app.environment import start_django


class Child:
    def __init__(self) -> None:
        self._spawn()

    def _spawn(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def perform(self, token: uuid.UUID) -> None:
        """Returns when the job ends or the process dies."""
        if not self._process.is_alive():
            self._spawn()
        try:
            self._pipe.send(token)
            self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    start_django()
    from django.db import close_old_connections

    from appraisal.formula.syntax import parse
    from models_app.jobs.perform import perform

    parse("0")  # builds the parser before the first job needs it
    while True:
        try:
            token = pipe.recv()
        except EOFError:
            return
        close_old_connections()
        perform(token)
        pipe.send(None)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
