"""Single sign-on, against a real OpenID Connect provider on loopback."""

import hashlib
import socket
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
import requests
from django.test import Client
from django.utils.http import urlsafe_base64_encode

from models_app.accounts.services import deactivate_user, make_password_link
from models_app.config.variables import OidcProvider
from models_app.models import Identity, User
from tests.support.oidc_provider import OpenIDCode, run_oidc_provider

NOBODY = ""  # the username of an anonymous user


@pytest.fixture(scope="module")
def issuer():
    with run_oidc_provider() as issuer:
        yield issuer


@pytest.fixture(autouse=True)
def _configure(db, settings, issuer):
    settings.OIDC = OidcProvider(issuer, "workbench", "made-up secret")


@pytest.fixture
def connected(office):
    """The office's client, with its account connected to subject-1."""
    sign_on("subject-1", office.client)
    return office


def authorize(client, subject, data=None, **tampered):
    """Sign in at the provider as `subject`, and return the URL that it redirects back to."""
    url, _, query = client.post("/sign-in/sso/", data)["HX-Redirect"].partition("?")
    parameters = dict(parse_qsl(query))
    assert parameters["code_challenge_method"] == "S256"
    assert parameters["state"] and parameters["nonce"]
    url = f"{url}?{urlencode(parameters | tampered)}"
    response = requests.post(url, {"sub": subject}, allow_redirects=False)
    location = urlsplit(response.headers["Location"])
    return f"{location.path}?{location.query}"


def sign_on(subject, client=None, data=None, **tampered):
    """Go through the whole flow, and return the username that ends up signed in."""
    client = client or Client()
    page = client.get(authorize(client, subject, data, **tampered), follow=True)
    return page.wsgi_request.user.get_username()


def test_an_identity_that_is_not_connected_is_refused(office):
    assert sign_on("subject-1") == NOBODY


def test_a_connected_identity_signs_in(connected):
    assert sign_on("subject-1") == connected.user.username


def test_an_identity_cannot_be_connected_to_a_second_account(connected):
    sign_on("subject-1", connected.add_colleague("reader").client)
    assert Identity.objects.get().user == connected.user


@pytest.mark.parametrize(
    ("next_url", "expected"), [("/tokens/", "/tokens/"), ("//elsewhere.invalid/", "/")]
)
def test_only_a_local_next_url_is_followed(connected, next_url, expected):
    client = Client()
    assert client.get(authorize(client, "subject-1", {"next": next_url})).url == expected


def test_a_deactivated_user_is_refused(connected):
    deactivate_user(connected.user)
    assert sign_on("subject-1") == NOBODY


def test_a_password_link_can_connect_an_identity_once():
    user = User.objects.create_user("clerk")
    link = {"invited": user.pk, "token": make_password_link(user).split("/")[-2]}
    assert sign_on("subject-1", data=link | {"token": "guess"}) == NOBODY
    assert sign_on("subject-1", data=link) == "clerk"
    assert sign_on("subject-2", data=link) == NOBODY


def test_a_matching_name_email_or_subject_elsewhere_takes_over_no_account(settings, issuer):
    chief = User.objects.create_superuser("chief", "chief@example.invalid")
    Identity.objects.create(user=chief, issuer="https://earlier.invalid", subject="chief")
    claims = {"preferred_username": "chief", "email": chief.email}
    requests.put(f"{issuer}/users/chief", json=claims)
    assert sign_on("chief") == NOBODY
    settings.OIDC = replace(settings.OIDC, creates_users=True)
    assert sign_on("chief") == sign_on("chief") == "chief-2"
    assert not User.objects.get(username="chief-2").is_superuser


@pytest.mark.parametrize("parameter", ["state", "nonce"])
def test_a_response_with_another_state_or_nonce_is_refused(connected, parameter):
    assert sign_on("subject-1", **{parameter: "other"}) == NOBODY


def test_a_response_for_another_browser_is_refused(connected):
    page = Client().get(authorize(Client(), "subject-1"), follow=True)
    assert page.wsgi_request.user.is_anonymous
    assert [message.level_tag for message in page.context["messages"]] == ["error"]


def test_a_provider_that_is_down_is_not_a_server_error(settings):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        port = not_listening.getsockname()[1]
        settings.OIDC = replace(settings.OIDC, issuer=f"http://127.0.0.1:{port}")
        assert Client().post("/sign-in/sso/").status_code == 422


def test_the_code_is_redeemed_with_the_verifier_of_its_challenge(monkeypatch):
    sent = {}
    send = requests.Session.send

    def record_and_send(session, request, **options):
        sent.update(parse_qsl(f"{urlsplit(request.url).query}&{request.body}"))
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", record_and_send)
    sign_on("subject-1")
    digest = hashlib.sha256(sent["code_verifier"].encode()).digest()
    assert sent["code_challenge"] == urlsafe_base64_encode(digest)


@pytest.mark.parametrize(
    "claims", [{"iss": "https://elsewhere.invalid"}, {"aud": "other"}, {"exp": 1}]
)
def test_a_token_of_another_issuer_client_or_time_is_refused(
    connected, monkeypatch, issuer, claims
):
    monkeypatch.setattr(OpenIDCode, "get_client_claims", lambda *_: {"iss": issuer} | claims)
    assert sign_on("subject-1") == NOBODY
