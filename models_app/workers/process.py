"""The child process that does an embedded worker's work, so that the web server stays quick."""

import multiprocessing
import os
import signal
import threading
import uuid
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from models_app.environment import lower_priority, start_django


class WorkerProcess:
    """The server's handle on a child process, which is reused, and restarted if it dies."""

    def __init__(self, low_priority: bool) -> None:
        self._low_priority = low_priority
        self._lock = threading.Lock()
        self._process: BaseProcess | None = None

    def ensure_started(self) -> BaseProcess:
        with self._lock:
            if self._process is None or not self._process.is_alive():
                context = multiprocessing.get_context("spawn")
                self._pipe, child_pipe = context.Pipe()
                arguments = (child_pipe, self._low_priority)
                self._process = context.Process(target=_child_main, args=arguments, daemon=True)
                self._process.start()
                child_pipe.close()
            return self._process

    def run(self, message: object, request_workers: Callable[[int], None]) -> int | None:
        """Perform a job's claim or a PublishedWorkload. Return the exit code if the child dies."""
        process = self.ensure_started()
        try:
            self._pipe.send(message)
            # The broker is in the server's memory, so the child asks for workers through the pipe.
            while count := self._pipe.recv():
                request_workers(count)
        except (EOFError, OSError):
            process.join()
        return process.exitcode


def _child_main(pipe: Connection, low_priority: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server handles Ctrl-C
    on_parent_exit(lambda: os._exit(1))
    if low_priority:
        lower_priority()
    start_django()
    from django.db import close_old_connections

    from appraisal.formula import parse_syntax
    from models_app.workers.perform import perform_job
    from models_app.workers.subtasks import perform_subtasks

    parse_syntax("0")  # builds the parser before the first job needs it
    while True:
        try:
            message = pipe.recv()
        except EOFError:
            return
        close_old_connections()
        if isinstance(message, uuid.UUID):
            perform_job(message, request_workers=pipe.send)
        else:
            perform_subtasks(message)
        pipe.send(None)  # finished


def on_parent_exit(callback: Callable[[], object]) -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            callback()

    threading.Thread(target=wait, daemon=True).start()
