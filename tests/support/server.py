"""The product's own processes, started as a user starts them."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

APPRAISAL_COMMAND = Path(sys.executable).with_name("appraisal")


def wait_for(condition, seconds=60, pause=0.03):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def user_environment(**overrides):
    """Return the environment without the settings of the test run itself."""
    prefixes = ("DJANGO_", "APPRAISAL_", "DATABASE_URL", "REDIS_URL", "PYTHONPATH", "VIRTUAL_ENV")
    return {k: v for k, v in os.environ.items() if not k.startswith(prefixes)} | overrides


class ManagedProcess:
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

    def wait_for_output(self, pattern, seconds=60):
        def match():
            assert self.process.poll() is None, self.output()
            return re.search(pattern, self.output())

        return wait_for(match, seconds)

    def interrupt(self):
        """Send Ctrl-C to the whole group, as a terminal does, and return the exit code."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(20)

    def group_is_gone(self):
        command = ["ps", "-o", "stat=", "-s", str(self.process.pid)]
        states = subprocess.run(command, capture_output=True, text=True).stdout.split()
        return all(state.startswith("Z") for state in states)

    def kill(self):
        if self.process.poll() is None:
            if os.name == "nt":
                self.process.kill()
            else:
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class ServerProcess(ManagedProcess):
    """`appraisal serve`, on a data folder of its own."""

    def __init__(self, folder, command=None, env=None, port=0):
        command = command or [APPRAISAL_COMMAND, "serve"]
        self.data_dir = folder / "office"
        env = {"APPRAISAL_DATA_DIR": str(self.data_dir)} | (env or {})
        super().__init__([*command, "--port", port], folder / "server.log", env)
        try:
            self.url = self.wait_for_output(r"is at (http://\S+?)/ ", 300)[1]
        except BaseException:
            self.kill()
            raise
        link = re.search(r"http://\S+/setup/\S+", self.output())
        self.setup_link = link and link[0]
