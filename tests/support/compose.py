"""Run docker-compose.yml's services as plain processes on loopback, with no Docker engine."""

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
from tests.support.server import (
    APPRAISAL_COMMAND,
    ManagedProcess,
    ServerProcess,
    free_port,
    user_environment,
    wait_for,
)


def find_program(name):
    """Return a program's path, or skip the test if it is not installed."""
    debian = max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    return str(debian or shutil.which(name) or pytest.skip(f"{name} is not installed"))


def compose_config(**variables):
    """Run `docker-compose config` with these variables, and return the finished process."""
    with tempfile.NamedTemporaryFile() as no_variables:  # in place of the developer's .env
        command = [find_program("docker-compose"), "--env-file", no_variables.name, "config"]
        env = user_environment(POSTGRES_PASSWORD="") | variables
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


class ComposeServices(ExitStack):
    """Starts services on request. Only host names, ports and volumes differ from the file."""

    def __init__(self, folder, shared=True, **settings):
        """Unless the data folder is `shared`, each process has its own, as on its own machine."""
        super().__init__()
        self.folder = folder
        self.shared = shared
        self.settings = settings
        self._worker_count = 0
        self._database = None
        self.ports = {"5432": free_port(), "6379": free_port(), "8000": free_port()}
        config = compose_config(POSTGRES_PASSWORD=secrets.token_hex(8) + "/@#")
        assert config.returncode == 0, config.stderr
        self.services = yaml.safe_load(config.stdout)["services"]

    def _localize(self, text):
        """Replace the containers' host names and ports with local ones."""
        text = text.replace("@postgres:", "@127.0.0.1:").replace("//redis:", "//127.0.0.1:")
        for port, local in self.ports.items():
            text = str(local) if text == port else text.replace(f":{port}", f":{local}")
        return text

    def _command(self, words):
        name, *rest = map(self._localize, words)
        in_venv = APPRAISAL_COMMAND.with_name(name)
        return [str(in_venv) if in_venv.exists() else find_program(name), *rest]

    def environment(self, service):
        declared = {k: self._localize(v) for k, v in self.services[service]["environment"].items()}
        data_dir = "files" if self.shared or service == "web" else f"files-{self._worker_count}"
        return declared | {
            "APPRAISAL_DATA_DIR": str(self.folder / data_dir),
            "APPRAISAL_JOB_SILENCE": "3",
            **self.settings,
        }

    def _wait_until_healthy(self, service):
        check = self._command(self.services[service]["healthcheck"]["test"][1:])
        wait_for(lambda: subprocess.run(check, capture_output=True).returncode == 0)

    def apply_cpu_shares(self, worker):
        """Apply `cpu_shares` as a nice level. Linux gives 1,024, less a fifth for each level."""
        with suppress(OSError):
            steps = round(math.log(1024 / int(self.services["worker"]["cpu_shares"]), 1.25))
            Path(f"/proc/{worker.process.pid}/autogroup").write_text(str(steps))

    def postgres(self):
        """Start PostgreSQL. A second call starts it on the same database."""
        settings = self.services["postgres"]["environment"]
        as_owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses root
        user, port = settings["POSTGRES_USER"], str(self.ports["5432"])
        is_new = self._database is None
        if is_new:
            self._database = home = Path(self.enter_context(tempfile.TemporaryDirectory()))
            (home / "password").write_text(settings["POSTGRES_PASSWORD"])
            if as_owner:
                shutil.chown(home, "nobody")
            options = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-sync"]
            initdb = [find_program("initdb"), "-U", user, *options, "data"]
            subprocess.run(initdb, cwd=home, check=True, stdout=subprocess.DEVNULL, **as_owner)
        command = [find_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        server = self.enter_context(ManagedProcess(command, self._database / "log", **as_owner))
        self.callback(lambda: server.process.poll() is None and server.interrupt())
        self._wait_until_healthy("postgres")
        if is_new:
            where = ["-h", "127.0.0.1", "-p", port, "-U", user, settings["POSTGRES_DB"]]
            password = user_environment(PGPASSWORD=settings["POSTGRES_PASSWORD"])
            subprocess.run([find_program("createdb"), *where], env=password, check=True)
        return server

    def database_settings(self):
        """Return Django's settings for the PostgreSQL database."""
        settings = self.services["postgres"]["environment"]
        return {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": settings["POSTGRES_DB"],
            "USER": settings["POSTGRES_USER"],
            "PASSWORD": settings["POSTGRES_PASSWORD"],
            "HOST": "127.0.0.1",
            "PORT": self.ports["5432"],
        }

    def redis(self):
        command = self._command(self.services["redis"]["command"])
        command += ["--bind", "127.0.0.1", "--port", self.ports["6379"]]
        process = self.enter_context(ManagedProcess(command, self.folder / "redis.log"))
        self._wait_until_healthy("redis")
        return process

    def web(self):
        command = self._command(self.services["web"]["command"])
        server = ServerProcess(self.folder, command, self.environment("web"), self.ports["8000"])
        self.enter_context(server)
        self._wait_until_healthy("web")
        return server

    def worker(self, *options):
        self._worker_count += 1
        command = [*self._command(self.services["worker"]["command"]), *options]
        log = self.folder / f"worker-{self._worker_count}.log"
        process = self.enter_context(ManagedProcess(command, log, self.environment("worker")))
        process.wait_for_output(r"(?s)(is ready.*){3}")
        return process
