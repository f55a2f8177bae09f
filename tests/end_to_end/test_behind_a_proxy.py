"""The real server on PostgreSQL, asked as an HTTPS proxy asks it."""

import http.client
import subprocess
from contextlib import closing

import psycopg
import pytest

from tests.support.compose import Compose
from tests.support.server import APPRAISAL, Process, free_port, user_environment

HOST = "appraisal.invalid"
PROXIED = {"Host": HOST, "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}
CSRF = "c" * 32


class Site:
    def __init__(self, compose, folder):
        given, self.port = compose.services["postgres"]["environment"], free_port()
        place = f"127.0.0.1:{compose.ports['5432']}/{given['POSTGRES_DB']}"
        self.env = {
            "DATABASE_URL": f"postgres://{given['POSTGRES_USER']}@{place}",
            "PGPASSWORD": given["POSTGRES_PASSWORD"],
            "REDIS_URL": f"redis://127.0.0.1:{compose.ports['6379']}/0",
            "APPRAISAL_DATA_DIR": str(folder / "files"),
            "APPRAISAL_URL": f"https://{HOST}",
        }
        command = [APPRAISAL, "serve", "--port", self.port]
        server = compose.enter_context(Process(command, folder / "server.log", self.env))
        self.setup = server.wait_to_say(r"(?s)(/setup/\S+).*is at")[1]

    def ask(self, path, headers, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as link:
            link.request("GET" if body is None else "POST", path, body, headers)
            return link.getresponse()

    def database(self):
        return psycopg.connect(self.env["DATABASE_URL"], password=self.env["PGPASSWORD"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Compose(folder := tmp_path_factory.mktemp("site")) as compose:
        compose.postgres()
        compose.redis()
        site = Site(compose, folder)
        form = "username=admin&password1=made-up+phrase&password2=made-up+phrase"
        headers = {"Content-Type": "application/x-www-form-urlencoded", "X-CSRFToken": CSRF}
        headers |= {"Cookie": f"appraisal_csrf={CSRF}", "Origin": f"https://{HOST}"}
        site.cookies = site.ask(site.setup, PROXIED | headers, form).headers.get_all("Set-Cookie")
        yield site


def test_the_deployment_check_is_clean(site):
    command = [APPRAISAL, "manage", "check", "--deploy", "--fail-level", "WARNING"]
    said = subprocess.check_output(command, env=user_environment(**site.env), text=True)
    assert "no issues (0 silenced)" in said


def test_only_the_health_check_answers_over_plain_http(site):
    assert site.ask("/sign-in/", {}).headers["Location"] == f"https://{HOST}/sign-in/"
    assert site.ask("/health/", {}).headers["Content-Type"] == "application/json"
    assert "max-age=31536000" in site.ask("/sign-in/", PROXIED).headers["Strict-Transport-Security"]
    assert len(site.cookies) == 3 and all("Secure" in each for each in site.cookies)


def test_a_strangers_large_upload_is_refused_at_its_headers(site):
    declared = PROXIED | {"Content-Length": str(2**30), "Cookie": "appraisal_session=guessguess"}
    assert (
        site.ask("/api/projects", declared | {"Authorization": "Bearer guess"}, b"").status == 413
    )
    session = next(each for each in site.cookies if each.startswith("appraisal_session"))
    known = {"Cookie": session.partition(";")[0], "Content-Type": "multipart/form-data; boundary=b"}
    form = b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n%b\r\n--b--\r\n'
    assert site.ask("/api/projects", PROXIED | known, form % bytes(5 * 2**20)).status == 405


def test_postgresql_keeps_the_trail_with_the_real_address_and_refuses_to_rewrite_it(site):
    with site.database() as database:
        found = database.execute("SELECT DISTINCT address FROM models_app_entry").fetchall()
        assert found == [("192.0.2.7",)]
        for statement in ("UPDATE {} SET what = ''", "DELETE FROM {}", "TRUNCATE {}"):
            with (
                pytest.raises(psycopg.IntegrityError, match="only be added"),
                database.transaction(),
            ):
                database.execute(statement.format("models_app_entry"))
