"""The compose file's own commands, against real PostgreSQL, Redis and an S3 server."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.browser import PASSWORD, BrowserUser
from tests.support.bucket import S3Server
from tests.support.compose import compose_config
from tests.support.fault_injection import DistributedDeployment, EmbeddedDeployment
from tests.support.server import APPRAISAL_COMMAND, user_environment, wait_for

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
PARCELS = 135_000  # three subtasks


def test_compose_has_no_default_password():
    refused = compose_config()
    assert refused.returncode != 0
    assert "POSTGRES_PASSWORD" in refused.stderr


def test_compose_publishes_only_the_web_server_and_only_on_loopback():
    services = yaml.safe_load(compose_config(POSTGRES_PASSWORD="x").stdout)["services"]
    assert {name for name, service in services.items() if "ports" in service} == {"web"}
    assert "127.0.0.1" in str(services["web"]["ports"])


@pytest.fixture(scope="module")
def county(tmp_path_factory):
    folder = tmp_path_factory.mktemp("county")
    sizes = ["--parcels", str(PARCELS), "--sales", "300", "--houses-only"]
    subprocess.run([APPRAISAL_COMMAND, "sample", folder, *sizes], check=True, capture_output=True)
    return folder / "made-up-sales.csv", folder / "made-up-parcels.csv"


@pytest.fixture(scope="module")
def embedded(browser, county, tmp_path_factory):
    with EmbeddedDeployment(tmp_path_factory.mktemp("embedded")) as deployment:
        deployment.set_up(browser, deployment.server, *county).no_fault()
        deployment.expected = deployment.model(), deployment.values()
        assert deployment.expected[1][0] == PARCELS
        yield deployment


def test_a_roll_survives_the_killing_of_the_embedded_server(embedded):
    embedded.kill_the_server()
    assert embedded.values() == embedded.expected[1]
    assert embedded.server.setup_link is None
    assert "attempt 2" in embedded.client.fetch("/jobs/").text


def test_a_port_that_is_in_use_is_refused(embedded):
    other = ["--port", str(embedded.port), "--data-dir", embedded.folder / "other"]
    second = subprocess.run(
        [APPRAISAL_COMMAND, "serve", *other], capture_output=True, text=True, env=user_environment()
    )
    assert (second.returncode, "Try another, with --port" in second.stderr) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the kernel's table of sockets")
def test_the_server_listens_on_one_address_only(embedded):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    listening = [fields[1] for fields in sockets if fields[3] == "0A"]
    port = f":{embedded.port:04X}"
    assert [address for address in listening if address.endswith(port)] == [f"0100007F{port}"]


def test_ctrl_c_stops_the_server_and_its_workers(embedded):
    """This leaves the shared server stopped, so later tests use only `embedded.expected`."""
    assert embedded.server.interrupt() == 0
    wait_for(embedded.server.group_is_gone)
    assert "Traceback" not in embedded.server.output()


def test_machines_that_share_only_a_bucket_give_the_same_values_through_every_fault(
    browser, county, embedded, tmp_path
):
    with (
        S3Server(tmp_path) as s3,
        DistributedDeployment(tmp_path, shared=False, **s3.settings) as office,
    ):
        s3.make_bucket()
        office.set_up(browser, office.server, *county)
        assert office.client.fetch("/health/?strict").json()["status"] == "ok"
        office.deliver_messages_twice()
        assert (office.model(), office.values()) == embedded.expected
        assert "Other workers did" in office.logs()
        for fault in (office.restart_postgresql, office.kill_all_but_the_database):
            fault()
            assert office.values() == embedded.expected[1]
        assert not [*tmp_path.glob("files*/files"), *tmp_path.glob("files*/*.sqlite3")]

        appraiser = BrowserUser(browser, office.server)
        appraiser.page.goto(f"{office.server.url}/jobs/")
        appraiser.fill({"Username": "admin", "Password": PASSWORD})
        appraiser.press("Sign in")
        appraiser.expect_heading("Workers")
        rolls = [row for row in appraiser.table("#recent-jobs") if row[1] == "Valuing the parcels"]
        assert [row[5][:4] for row in rolls] == ["Done"] * 3
        appraiser.page.close()
        s3.kill()
        assert office.client.send("/health/").json()["files"] == "cannot be reached"
        assert "Traceback" not in office.server.output()
