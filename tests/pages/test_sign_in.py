"""The setup link, and the limits on password guessing."""

import datetime as dt
import time

import pytest
from django.test import Client
from django.utils import timezone

from models_app.accounts.services import make_setup_link
from models_app.models import AuditEvent, SignInAttempt, User

pytestmark = pytest.mark.django_db
PASSWORD = "a made-up phrase"
ACCOUNT = {"username": "admin", "password1": PASSWORD, "password2": PASSWORD}


@pytest.fixture
def clerk():
    return User.objects.create_user("clerk", password=PASSWORD)


def sign_in(client=None, password=PASSWORD, username="clerk", ip_address="127.0.0.1"):
    data = {"username": username, "password": password}
    return (client or Client()).post("/sign-in/", data, REMOTE_ADDR=ip_address)


def guess(times):
    return [sign_in(password="wrong").status_code for _ in range(times)]


def test_the_setup_link_creates_an_administrator_and_signs_them_in(client):
    page = client.post(make_setup_link(), ACCOUNT, follow=True)
    assert page.wsgi_request.user == User.objects.get(is_superuser=True)


def test_the_setup_link_stops_working_once_there_is_an_account(client, clerk):
    assert client.post(make_setup_link(), ACCOUNT).status_code == 403


def test_a_guessed_setup_link_does_not_work(client):
    assert client.post("/setup/guess/", ACCOUNT).status_code == 403


def test_the_setup_link_lasts_a_day(client, monkeypatch):
    link = make_setup_link()
    later = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.get(link).status_code == 403


def test_a_common_password_is_refused(client):
    page = client.post(
        make_setup_link(), ACCOUNT | {"password1": "password", "password2": "password"}
    )
    assert page.context["form"].has_error("password2", "password_too_common")


def test_five_wrong_passwords_lock_out_an_address_for_fifteen_minutes(clerk):
    assert guess(6) == [200] * 5 + [429]
    assert 800 < int(sign_in()["Retry-After"]) <= 900
    SignInAttempt.objects.update(created=timezone.now() - dt.timedelta(minutes=16))
    assert sign_in().status_code == 302


def test_twenty_wrong_passwords_lock_out_every_address(clerk):
    for number in range(20):
        assert sign_in(password="wrong", ip_address=f"192.0.2.{number}").status_code == 200
    assert sign_in(ip_address="192.0.2.99").status_code == 429


def test_guessing_does_not_lock_out_a_colleague_at_the_same_address(clerk):
    User.objects.create_user("colleague", password=PASSWORD)
    guess(6)
    assert sign_in(username="colleague").status_code == 302


def test_guessing_does_not_lock_out_the_users_own_browser(client, clerk):
    sign_in(client)
    client.post("/sign-out/")
    guess(6)
    assert sign_in(client).status_code == 302


def test_each_password_that_is_checked_and_fails_is_audited(clerk):
    guess(6)
    assert AuditEvent.objects.filter(kind="sign-in", description__contains="clerk").count() == 5


def test_a_password_typed_as_a_username_is_not_stored():
    sign_in(username=PASSWORD)
    assert PASSWORD not in str([*AuditEvent.objects.values(), *SignInAttempt.objects.values()])
