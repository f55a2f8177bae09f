"""Send a signed-in user's requests to a running server, without a browser."""

import hashlib
from contextlib import suppress

import requests

from tests.support.server import wait_for


class LiveClient:
    """An HTTP session. A path without a leading slash is within the project."""

    def __init__(self, url, cookies, project=1):
        self.url = url
        self.project = f"/projects/{project}/"
        self.session = requests.Session()
        self.session.trust_env = False  # no proxy
        self.session.cookies.update(cookies)

    @classmethod
    def from_browser(cls, user):
        """Return a client that shares a BrowserUser's session."""
        cookies = {cookie["name"]: cookie["value"] for cookie in user.page.context.cookies()}
        return cls(user.server.url, cookies)

    def send(self, path, form=None, **options):
        """GET the path, or POST to it if there is a form."""
        url = self.url + (path if path.startswith("/") else self.project + path)
        headers = {"X-CSRFToken": self.session.cookies.get_dict().get("appraisal_csrf", "")}
        method = "GET" if form is None else "POST"
        return self.session.request(method, url, data=form, headers=headers, **options)

    def fetch(self, path, form=None, **options):
        """Send a request that must succeed."""
        response = self.send(path, form, **options)
        assert response.ok, (path, response.status_code, response.text[-600:])
        return response

    def digest(self, path):
        return hashlib.sha256(self.fetch(path).content).hexdigest()

    def latest(self, kind):
        """Return the newest of the project's "runs" or "rolls", or None if the server is down."""
        with suppress(requests.ConnectionError):
            response = self.send(f"/api{self.project}".rstrip("/"))
            if response.ok:
                return max(response.json()[kind], key=lambda record: record["id"])
        return None

    def wait_until(self, kind, job_condition, seconds=300, pause=0.1):
        """Return the newest run or roll, once its job meets the condition."""

        def check():
            record = self.latest(kind)
            return record if record and job_condition(record["job"]) else None

        return wait_for(check, seconds, pause=pause)

    def wait_until_ended(self, kind, seconds=300, pause=0.1):
        active = ("queued", "running")
        return self.wait_until(kind, lambda job: job["status"] not in active, seconds, pause)

    def wait_until_done(self, kind, seconds=300, pause=0.1):
        record = self.wait_until_ended(kind, seconds, pause)
        assert record["job"]["status"] == "done", record["job"]
        return record
