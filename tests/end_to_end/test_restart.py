"""The embedded server, stopped and killed."""

import os
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.appraiser import Appraiser
from tests.support.server import APPRAISAL, Server, free_port, user_environment, wait_for

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")


def last_job(folder):
    with closing(sqlite3.connect(folder / "office/appraisal.sqlite3")) as database:
        query = "select status, attempts from models_app_job order by id desc"
        return database.execute(query).fetchone()


def group_is_gone(server):
    states = subprocess.run(
        ["ps", "-o", "stat=", "-s", str(server.process.pid)], capture_output=True, text=True
    )
    return all(state.startswith("Z") for state in states.stdout.split())


def test_a_job_survives_the_killing_of_the_server(browser, tmp_path):
    subprocess.run([APPRAISAL, "sample", tmp_path, "--parcels", "500000"], check=True)
    port = free_port()
    with Server(tmp_path, port=port) as server:
        appraiser = Appraiser(browser, server).set_up()
        appraiser.create_project("Large")
        appraiser.upload("parcels", tmp_path / "made-up-parcels.csv")
        wait_for(lambda: last_job(tmp_path) == ("running", 1))
        server.process.kill()  # the parent alone: its children must follow by themselves
        wait_for(lambda: group_is_gone(server))
    assert last_job(tmp_path) == ("running", 1)
    with Server(tmp_path, port=port) as server:
        assert server.setup_link is None
        appraiser.sees("500,000 rows")  # the page that was open carries on, still signed in
        assert last_job(tmp_path) == ("done", 2)

        second = subprocess.run(
            [APPRAISAL, "serve", "--port", str(port), "--data-dir", tmp_path / "other"],
            capture_output=True,
            text=True,
            env=user_environment(),
        )
        assert (second.returncode, "Try another, with --port" in second.stderr) == (1, True)
        with pytest.raises(OSError):  # it listens on 127.0.0.1, not on every address
            socket.create_connection(("127.0.0.2", port), timeout=2)
        assert server.interrupt() == 0
        wait_for(lambda: group_is_gone(server))
        assert "Traceback" not in server.output()
