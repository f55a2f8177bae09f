"""docker-compose.yml's services as plain processes on loopback, with no Docker engine."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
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

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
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

    def _environment(self, service):
        given = {k: self._local(v) for k, v in self.services[service]["environment"].items()}
        return given | {
            "APPRAISAL_DATA_DIR": str(self.folder / "files"),
            "APPRAISAL_JOB_SILENCE": "3",
        }

    def _wait_until_healthy(self, service):
        check = self._command(self.services[service]["healthcheck"]["test"][1:])
        wait_for(lambda: subprocess.run(check, capture_output=True).returncode == 0)

    def postgres(self):
        settings = self.services["postgres"]["environment"]
        initdb, postgres = program("initdb"), program("postgres")
        home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (home / "password").write_text(settings["POSTGRES_PASSWORD"])
        as_owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses root
        if as_owner:
            shutil.chown(home, "nobody")
        user, port = settings["POSTGRES_USER"], str(self.ports["5432"])
        options = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-sync"]
        subprocess.run([initdb, "-U", user, *options, "data"], cwd=home, check=True, **as_owner)
        command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        server = self.enter_context(Process(command, home / "log", **as_owner))
        self.callback(server.interrupt)
        self._wait_until_healthy("postgres")
        subprocess.run(
            [
                program("createdb"),
                "-h",
                "127.0.0.1",
                "-p",
                port,
                "-U",
                user,
                settings["POSTGRES_DB"],
            ],
            env=user_environment(PGPASSWORD=settings["POSTGRES_PASSWORD"]),
            check=True,
        )

    def redis(self):
        command = self._command(self.services["redis"]["command"])
        command += ["--bind", "127.0.0.1", "--port", self.ports["6379"]]
        process = self.enter_context(Process(command, self.folder / "redis.log"))
        self._wait_until_healthy("redis")
        return process

    def web(self):
        command = self._command(self.services["web"]["command"])
        server = Server(self.folder, command, self._environment("web"), self.ports["8000"])
        self.enter_context(server)
        self._wait_until_healthy("web")
        return server

    def worker(self):
        command = self._command(self.services["worker"]["command"])
        log = self.folder / "worker.log"
        process = self.enter_context(Process(command, log, self._environment("worker")))
        process.wait_to_say("ready")
        return process
