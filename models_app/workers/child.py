"""A warm process that does an embedded worker's jobs."""

import multiprocessing
import os
import signal
import threading
import uuid
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from models_app.environment import give_way, start_django


class Child:
    def __init__(self, lowly: bool) -> None:
        self._lowly, self._lock = lowly, threading.Lock()
        self._process: BaseProcess | None = None

    def warm_up(self) -> BaseProcess:
        with self._lock:
            if self._process is None or not self._process.is_alive():
                context = multiprocessing.get_context("spawn")
                self._pipe, theirs = context.Pipe()
                arguments = (theirs, self._lowly)
                self._process = context.Process(target=_serve, args=arguments, daemon=True)
                self._process.start()
                theirs.close()
            return self._process

    def do(self, work: object, invite: Callable[[int], None]) -> int | None:
        """`work` is a claim on a job, or a notice to help with. If it dies: its exit code."""
        process = self.warm_up()
        try:
            self._pipe.send(work)
            while workers := self._pipe.recv():  # the queue is in the server's memory
                invite(workers)
        except (EOFError, OSError):
            process.join()
        return process.exitcode


def _serve(pipe: Connection, lowly: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    end_with_parent(lambda: os._exit(1))
    if lowly:
        give_way()
    start_django()
    from django.db import close_old_connections

    from appraisal.formula.syntax import parse
    from models_app.workers.perform import perform
    from models_app.workers.subtasks import help_with

    parse("0")  # builds the parser before the first job needs it
    while True:
        try:
            work = pipe.recv()
        except EOFError:
            return
        close_old_connections()
        perform(work, invite=pipe.send) if isinstance(work, uuid.UUID) else help_with(work)
        pipe.send(None)


def end_with_parent(end: Callable[[], object]) -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            end()

    threading.Thread(target=wait, daemon=True).start()
