"""The compose file's own commands, against real PostgreSQL and Redis."""

import yaml

from tests.support.appraiser import Appraiser
from tests.support.compose import Compose, compose_config


def test_compose_has_no_default_password_and_publishes_only_the_web_server_on_loopback():
    refused = compose_config()
    assert refused.returncode != 0
    assert "POSTGRES_PASSWORD" in refused.stderr
    services = yaml.safe_load(compose_config(POSTGRES_PASSWORD="x").stdout)["services"]
    assert {name for name, service in services.items() if "ports" in service} == {"web"}
    assert "127.0.0.1" in str(services["web"]["ports"])


def test_an_office_does_the_job_and_loses_no_work_when_its_worker_and_redis_die(browser, tmp_path):
    with Compose(tmp_path) as compose:
        compose.postgres()
        redis, web, worker = compose.redis(), compose.web(), compose.worker()
        appraiser = Appraiser(browser, web).set_up()
        assert len(appraiser.value_and_export_the_sample()) == 12_000
        assert worker.output().count("succeeded") >= 3
        assert not list(tmp_path.rglob("*.sqlite3"))

        worker.kill()
        appraiser.press("Models")
        appraiser.press("Refine Model 10")
        appraiser.press("Run")
        appraiser.sees("Waiting for a worker")
        appraiser.press("Cancel")
        appraiser.heading("Cancelled")
        redis.kill()
        appraiser.press("Try again")
        appraiser.sees("Waiting for a worker")
        compose.redis()
        compose.worker()
        appraiser.heading("Model 11")
        assert appraiser.faults == []
        assert "Traceback" not in web.output()
