import re
import time

import pytest
from django.core.management import call_command
from django.test import Client
from django.urls import URLResolver, get_resolver

from models_app.models.user import User, setup_token

ACCOUNT = {"username": "admin", "password1": "a made-up phrase", "password2": "a made-up phrase"}


def addresses(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        address = prefix + re.sub(r"<[^>]*>", "1", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from addresses(pattern.url_patterns, address)
        else:
            yield address


@pytest.mark.parametrize("method", ["get", "post"])
def test_every_address_needs_a_sign_in(db, client, method):
    walked = set(addresses()) - {"/sign-in/", "/setup/1/", "/health/"}
    assert {"/api/projects", "/api/openapi.json", "/projects/1/export/1/1.csv"} <= walked
    for address in walked:
        response = getattr(client, method)(address)
        if address.startswith("/api/"):
            assert response.status_code == 401, address
        else:
            assert response.url.startswith("/sign-in/"), address


def test_the_setup_link_makes_one_administrator_and_then_stops_working(db, client):
    link = f"/setup/{setup_token()}/"
    assert client.post("/setup/guess/", ACCOUNT).status_code == 403
    weak = client.post(link, ACCOUNT | {"password1": "password", "password2": "password"})
    assert "too common" in weak.text
    assert "Value every property" in client.post(link, ACCOUNT, follow=True).text
    assert Client().post(link, ACCOUNT | {"username": "second"}).status_code == 403
    assert User.objects.get().is_superuser


def test_the_setup_link_lasts_a_day(db, client, monkeypatch):
    link, later = f"/setup/{setup_token()}/", time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.get(link).status_code == 403


def test_a_change_needs_the_forms_own_token_and_the_servers_own_name(office):
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(User.objects.get())
    assert strict.post("/projects/sample/").status_code == 403
    assert strict.get("/", headers={"host": "elsewhere.invalid"}).status_code == 400
    assert "default-src 'self'" in strict.get("/")["Content-Security-Policy"]


def test_the_migrations_match_the_models(db, capsys):
    call_command("makemigrations", check=True, dry_run=True)
    assert "No changes" in capsys.readouterr().out
