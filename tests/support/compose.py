"""docker-compose.yml's services as plain processes on loopback, with no Docker engine."""

import math
import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import yaml

from tests.support.real_data import ROOT
from tests.support.server import APPRAISAL, Process, Server, free_port, user_environment, wait_for


def program(name):
    debian = max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    return str(debian or shutil.which(name) or pytest.skip(f"{name} is not installed"))


def compose_config(**variables):
    with tempfile.NamedTemporaryFile() as no_variables:  # in place of the developer's .env
        command = [program("docker-compose"), "--env-file", no_variables.name, "config"]
        env = user_environment(POSTGRES_PASSWORD="") | variables
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


class Compose(ExitStack):
    """Only the host names, the ports and the volumes differ from the file."""

    def __init__(self, folder, shared=True, **settings):
        """Unless the data folder is `shared`, each process has its own, as on its own machine."""
        super().__init__()
        self.folder, self.shared, self.settings = folder, shared, settings
        self._workers, self._database = 0, None
        self.ports = {"5432": free_port(), "6379": free_port(), "8000": free_port()}
        config = compose_config(POSTGRES_PASSWORD=secrets.token_hex(8) + "/@#")
        assert config.returncode == 0, config.stderr
        self.services = yaml.safe_load(config.stdout)["services"]

    def _local(self, text):
        text = text.replace("@postgres:", "@127.0.0.1:").replace("//redis:", "//127.0.0.1:")
        for theirs, ours in self.ports.items():
            text = str(ours) if text == theirs else text.replace(f":{theirs}", f":{ours}")
        return text

    def _command(self, words):
        name, *rest = map(self._local, words)
        ours = APPRAISAL.with_name(name)
        return [str(ours) if ours.exists() else program(name), *rest]

    def environment(self, service):
        given = {k: self._local(v) for k, v in self.services[service]["environment"].items()}
        own = "files" if self.shared or service == "web" else f"files-{self._workers}"
        return given | {
            "APPRAISAL_DATA_DIR": str(self.folder / own),
            "APPRAISAL_JOB_SILENCE": "3",
            **self.settings,
        }

    def _wait_until_healthy(self, service):
        check = self._command(self.services[service]["healthcheck"]["test"][1:])
        wait_for(lambda: subprocess.run(check, capture_output=True).returncode == 0)

    def give_shares(self, worker):
        """Linux weighs a session as it does a container: 1,024, less a fifth for each step."""
        with suppress(OSError):
            steps = round(math.log(1024 / int(self.services["worker"]["cpu_shares"]), 1.25))
            Path(f"/proc/{worker.process.pid}/autogroup").write_text(str(steps))

    def postgres(self):
        """Called again, it starts the same database."""
        settings = self.services["postgres"]["environment"]
        as_owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses root
        user, port = settings["POSTGRES_USER"], str(self.ports["5432"])
        if fresh := self._database is None:
            self._database = home = Path(self.enter_context(tempfile.TemporaryDirectory()))
            (home / "password").write_text(settings["POSTGRES_PASSWORD"])
            if as_owner:
                shutil.chown(home, "nobody")
            options = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-sync"]
            initdb = [program("initdb"), "-U", user, *options, "data"]
            subprocess.run(initdb, cwd=home, check=True, stdout=subprocess.DEVNULL, **as_owner)
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        server = self.enter_context(Process(command, self._database / "log", **as_owner))
        self.callback(lambda: server.process.poll() is None and server.interrupt())
        self._wait_until_healthy("postgres")
        if fresh:
            where = ["-h", "127.0.0.1", "-p", port, "-U", user, settings["POSTGRES_DB"]]
            password = user_environment(PGPASSWORD=settings["POSTGRES_PASSWORD"])
            subprocess.run([program("createdb"), *where], env=password, check=True)
        return server

    def redis(self):
        command = self._command(self.services["redis"]["command"])
        command += ["--bind", "127.0.0.1", "--port", self.ports["6379"]]
        process = self.enter_context(Process(command, self.folder / "redis.log"))
        self._wait_until_healthy("redis")
        return process

    def web(self):
        command = self._command(self.services["web"]["command"])
        server = Server(self.folder, command, self.environment("web"), self.ports["8000"])
        self.enter_context(server)
        self._wait_until_healthy("web")
        return server

    def worker(self, *options):
        self._workers += 1
        command = [*self._command(self.services["worker"]["command"]), *options]
        log = self.folder / f"worker-{self._workers}.log"
        process = self.enter_context(Process(command, log, self.environment("worker")))
        process.wait_to_say(r"(?s)(is ready.*){3}")
        return process
