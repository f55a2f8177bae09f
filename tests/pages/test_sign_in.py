import time

from django.core.management import call_command
from django.test import Client

from models_app.core.models.user import User, setup_token

ACCOUNT = {"username": "admin", "password1": "a made-up phrase", "password2": "a made-up phrase"}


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
