"""The real server on PostgreSQL, with the requests that an HTTPS proxy would send."""

import http.client
import subprocess
from contextlib import closing

import psycopg
import pytest

from tests.support.compose import ComposeServices
from tests.support.server import APPRAISAL_COMMAND, ManagedProcess, free_port, user_environment

HOST = "appraisal.invalid"
PROXIED = {"Host": HOST, "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}
CSRF = "c" * 32


class ProxiedSite:
    """The server, set up to be reached at https://HOST."""

    def __init__(self, compose, folder):
        postgres = compose.services["postgres"]["environment"]
        self.port = free_port()
        place = f"127.0.0.1:{compose.ports['5432']}/{postgres['POSTGRES_DB']}"
        self.env = {
            "DATABASE_URL": f"postgres://{postgres['POSTGRES_USER']}@{place}",
            "PGPASSWORD": postgres["POSTGRES_PASSWORD"],
            "REDIS_URL": f"redis://127.0.0.1:{compose.ports['6379']}/0",
            "APPRAISAL_DATA_DIR": str(folder / "files"),
            "APPRAISAL_URL": f"https://{HOST}",
        }
        command = [APPRAISAL_COMMAND, "serve", "--port", self.port]
        server = compose.enter_context(ManagedProcess(command, folder / "server.log", self.env))
        self.setup = server.wait_for_output(r"(?s)(/setup/\S+).*is at")[1]

    def request(self, path, headers, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as client:
            client.request("GET" if body is None else "POST", path, body, headers)
            return client.getresponse()

    def database(self):
        return psycopg.connect(self.env["DATABASE_URL"], password=self.env["PGPASSWORD"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ComposeServices(folder) as compose:
        compose.postgres()
        compose.redis()
        site = ProxiedSite(compose, folder)
        form = "username=admin&password1=made-up+phrase&password2=made-up+phrase"
        headers = {"Content-Type": "application/x-www-form-urlencoded", "X-CSRFToken": CSRF}
        headers |= {"Cookie": f"appraisal_csrf={CSRF}", "Origin": f"https://{HOST}"}
        site.cookies = site.request(site.setup, PROXIED | headers, form).headers.get_all(
            "Set-Cookie"
        )
        yield site


def test_the_deployment_check_is_clean(site):
    command = [APPRAISAL_COMMAND, "manage", "check", "--deploy", "--fail-level", "WARNING"]
    output = subprocess.check_output(command, env=user_environment(**site.env), text=True)
    assert "no issues (0 silenced)" in output


def test_only_the_health_check_answers_over_plain_http(site):
    assert site.request("/sign-in/", {}).headers["Location"] == f"https://{HOST}/sign-in/"
    assert site.request("/health/", {}).headers["Content-Type"] == "application/json"


def test_browsers_are_told_to_use_only_https(site):
    assert (
        "max-age=31536000"
        in site.request("/sign-in/", PROXIED).headers["Strict-Transport-Security"]
    )
    assert len(site.cookies) == 3 and all("Secure" in cookie for cookie in site.cookies)


def test_an_anonymous_large_upload_is_refused_at_its_headers(site):
    declared = PROXIED | {"Content-Length": str(2**30), "Cookie": "appraisal_session=guessguess"}
    assert (
        site.request("/api/projects", declared | {"Authorization": "Bearer guess"}, b"").status
        == 413
    )


def test_a_signed_in_users_large_upload_reaches_the_application(site):
    session = next(cookie for cookie in site.cookies if cookie.startswith("appraisal_session"))
    known = {"Cookie": session.partition(";")[0], "Content-Type": "multipart/form-data; boundary=b"}
    form = b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n%b\r\n--b--\r\n'
    assert site.request("/api/projects", PROXIED | known, form % bytes(5 * 2**20)).status == 405


def test_audit_events_have_the_forwarded_address(site):
    with site.database() as database:
        rows = database.execute("SELECT DISTINCT ip_address FROM models_app_entry").fetchall()
    assert rows == [("192.0.2.7",)]


def test_postgresql_refuses_to_rewrite_the_audit_trail(site):
    with site.database() as database:
        for statement in ("UPDATE {} SET description = ''", "DELETE FROM {}", "TRUNCATE {}"):
            with (
                pytest.raises(psycopg.IntegrityError, match="only be added"),
                database.transaction(),
            ):
                database.execute(statement.format("models_app_entry"))
