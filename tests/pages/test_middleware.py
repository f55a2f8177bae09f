"""The limits and security checks that apply to every request."""

import time

import pytest
from django.test import Client

from models_app.models import Token


@pytest.fixture
def clock(settings, monkeypatch):
    """Allow two requests a minute, and stop the clock at 15 seconds past a minute."""
    settings.REQUESTS_PER_MINUTE = settings.ANONYMOUS_REQUESTS_PER_MINUTE = 2
    clock = {"now": (time.time() // 60 + 1) * 60 + 15}
    monkeypatch.setattr(time, "time", lambda: clock["now"])
    return clock


def test_requests_are_limited_separately_for_each_user_token_and_address(office, clock):
    secret = Token(user=office.user, name="Nightly").issue()
    api = Client(headers={"Authorization": f"Bearer {secret}"})
    for client in (office.client, api, Client(), office.add_colleague("reader").client):
        responses = [client.get("/api/projects") for _ in range(3)]
        assert [response.status_code == 429 for response in responses] == [False, False, True]
        assert responses[-1]["Retry-After"] == "45"


def test_the_limit_resets_each_minute(office, clock):
    assert [office.get().status_code for _ in range(3)] == [200, 200, 429]
    clock["now"] += 45
    assert office.get().status_code == 200


def test_the_health_check_is_not_limited(db, client, clock):
    assert 429 not in [client.get("/health/").status_code for _ in range(3)]


def test_an_oversized_form_is_refused_with_the_limit(office):
    page = office.post("settings/", {"name": "x" * 3 * 2**20})
    assert page.status_code == 413
    assert "2.5 MB" in page.text


def test_oversized_json_is_refused(office):
    response = office.client.post("/api/projects", {"a": "x" * 3 * 2**20}, "application/json")
    assert response.status_code == 413


def test_pages_are_private_and_downloads_and_secrets_are_never_stored(office):
    download = office.get(f"data/{office.add_dataset().pk}/original/")
    assert office.get()["Cache-Control"] == "private, no-cache"
    assert download["Cache-Control"] == "private, no-store"
    assert "no-store" in office.get("/tokens/")["Cache-Control"]


def test_a_post_needs_a_csrf_token(office):
    client = Client(enforce_csrf_checks=True)
    client.force_login(office.user)
    assert client.post("/projects/sample/").status_code == 403


def test_an_unknown_host_is_refused(office):
    assert office.client.get("/", headers={"host": "elsewhere.invalid"}).status_code == 400


def test_pages_have_a_content_security_policy(office):
    assert "default-src 'self'" in office.get("/")["Content-Security-Policy"]
