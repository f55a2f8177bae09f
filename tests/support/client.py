"""A signed-in person's requests without a browser, for waiting on jobs and for load."""

import hashlib
from contextlib import suppress

import requests

from tests.support.server import wait_for


class Client:
    def __init__(self, url, cookies, project=1):
        self.url, self.session = url, requests.Session()
        self.session.trust_env = False  # no proxy
        self.session.cookies.update(cookies)
        self.project = f"/projects/{project}/"

    @classmethod
    def of(cls, appraiser):
        cookies = {each["name"]: each["value"] for each in appraiser.page.context.cookies()}
        return cls(appraiser.server.url, cookies)

    def send(self, path, form=None, **options):
        """A path with no slash at its start is within the project."""
        address = self.url + (path if path.startswith("/") else self.project + path)
        token = {"X-CSRFToken": self.session.cookies.get_dict().get("appraisal_csrf", "")}
        method = "GET" if form is None else "POST"
        return self.session.request(method, address, data=form, headers=token, **options)

    def ask(self, path, form=None, **options):
        answer = self.send(path, form, **options)
        assert answer.ok, (path, answer.status_code, answer.text[-600:])
        return answer

    def digest(self, path):
        return hashlib.sha256(self.ask(path).content).hexdigest()

    def latest(self, kind):
        """Of runs or rolls. None while the server cannot say."""
        with suppress(requests.ConnectionError):
            if (answer := self.send(f"/api{self.project}".rstrip("/"))).ok:
                return max(answer.json()[kind], key=lambda each: each["id"])
        return None

    def wait_until(self, kind, reached, seconds=300, pause=0.1):
        def found():
            return (latest := self.latest(kind)) and reached(latest["job"]) and latest

        return wait_for(found, seconds, pause=pause)

    def ended(self, kind, *waiting, **more):
        active = ("queued", "running")
        return self.wait_until(kind, lambda job: job["status"] not in active, *waiting, **more)

    def done(self, kind, *waiting, **more):
        latest = self.ended(kind, *waiting, **more)
        assert latest["job"]["status"] == "done", latest["job"]
        return latest
