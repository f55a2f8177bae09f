"""The product's own processes, started as a user starts them."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

APPRAISAL = Path(sys.executable).with_name("appraisal")


def wait_for(condition, seconds=60, pause=0.03):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def user_environment(**more):
    ours = ("DJANGO_", "APPRAISAL_", "DATABASE_URL", "REDIS_URL", "PYTHONPATH", "VIRTUAL_ENV")
    return {k: v for k, v in os.environ.items() if not k.startswith(ours)} | more


class Process:
    """A command in a process group of its own, with its output in a file."""

    def __init__(self, command, log, env=None, **options):
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdout=file,
                stderr=file,
                cwd=log.parent,
                env=user_environment(**env or {}),
                start_new_session=True,
                **options,
            )

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_to_say(self, pattern, seconds=60):
        def said():
            assert self.process.poll() is None, self.output()
            return re.search(pattern, self.output())

        return wait_for(said, seconds)

    def interrupt(self):
        """Ctrl-C, which a terminal sends to the whole group. Returns the exit code."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(20)

    def group_is_gone(self):
        command = ["ps", "-o", "stat=", "-s", str(self.process.pid)]
        states = subprocess.run(command, capture_output=True, text=True).stdout.split()
        return all(state.startswith("Z") for state in states)

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL) if os.name != "nt" else self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Server(Process):
    def __init__(self, folder, command=None, env=None, port=0):
        command = command or [APPRAISAL, "serve"]
        self.data_dir = folder / "office"
        env = {"APPRAISAL_DATA_DIR": str(self.data_dir)} | (env or {})
        super().__init__([*command, "--port", port], folder / "server.log", env)
        try:
            self.url = self.wait_to_say(r"is at (http://\S+?)/ ", 300)[1]
        except BaseException:
            self.kill()
            raise
        link = re.search(r"http://\S+/setup/\S+", self.output())
        self.setup_link = link and link[0]
