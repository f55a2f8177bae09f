import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
import requests
from django.test import Client
from django.utils.http import urlsafe_base64_encode

from appraisal.errors import AppraisalError
from models_app.accounts.services import deactivate, password_link
from models_app.config import sso
from models_app.models import Identity, User
from tests.support.provider import OpenIDCode, provider
from tests.support.server import free_port


@pytest.fixture(scope="module")
def issuer():
    with provider() as issuer:
        yield issuer


@pytest.fixture(autouse=True)
def _configured(db, settings, issuer):
    settings.OIDC = sso.Provider(issuer, "workbench", "made-up secret")


def way_back(client, subject, data=None, **tampered):
    address, _, query = client.post("/sign-in/sso/", data)["HX-Redirect"].partition("?")
    asked = dict(parse_qsl(query))
    assert asked["code_challenge_method"] == "S256" and asked["state"] and asked["nonce"]
    there = f"{address}?{urlencode(asked | tampered)}"
    back = requests.post(there, {"sub": subject}, allow_redirects=False).headers["Location"]
    return f"{urlsplit(back).path}?{urlsplit(back).query}"


def arrives_as(subject, client=None, data=None, **tampered):
    client = client or Client()
    page = client.get(way_back(client, subject, data, **tampered), follow=True)
    return page.wsgi_request.user.get_username()


def test_a_signed_in_person_connects_it_and_then_signs_in_with_it(office):
    assert arrives_as("subject-1") == ""
    assert arrives_as("subject-1", office.client) == arrives_as("subject-1") == "appraiser"
    arrives_as("subject-1", office.colleague("reader").client)
    assert Identity.objects.get().user == office.user
    for wanted, reached in (("/tokens/", "/tokens/"), ("//elsewhere.invalid/", "/")):
        client = Client()
        assert client.get(way_back(client, "subject-1", {"next": wanted})).url == reached
    deactivate(office.user)
    assert arrives_as("subject-1") == ""


def test_a_password_link_can_connect_it_instead_once():
    user = User.objects.create_user("clerk")
    link = {"invited": user.pk, "token": password_link(user).split("/")[-2]}
    assert arrives_as("subject-1", data=link | {"token": "guess"}) == ""
    assert arrives_as("subject-1", data=link) == "clerk"
    assert arrives_as("subject-2", data=link) == ""


def test_a_matching_name_address_or_subject_elsewhere_takes_over_no_account(settings, issuer):
    chief = User.objects.create_superuser("chief", "chief@example.invalid")
    Identity.objects.create(user=chief, issuer="https://earlier.invalid", subject="chief")
    requests.put(
        f"{issuer}/users/chief", json={"preferred_username": "chief", "email": chief.email}
    )
    assert arrives_as("chief") == ""
    settings.OIDC = sso.Provider(issuer, "workbench", "made-up secret", admits_newcomers=True)
    assert arrives_as("chief") == arrives_as("chief") == "chief-2"
    assert not User.objects.get(username="chief-2").is_superuser


def test_an_answer_with_another_state_or_nonce_or_for_another_browser_is_refused(office):
    arrives_as("subject-1", office.client)
    assert arrives_as("subject-1", state="other") == arrives_as("subject-1", nonce="other") == ""
    assert "did not succeed" in Client().get(way_back(Client(), "subject-1"), follow=True).text


def test_a_provider_that_is_down_or_set_up_wrongly_is_explained(settings, monkeypatch):
    settings.OIDC = sso.Provider(f"http://127.0.0.1:{free_port()}", "workbench", "made-up secret")
    assert "did not succeed" in Client().post("/sign-in/sso/").text
    for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET"):
        monkeypatch.setenv(f"APPRAISAL_OIDC_{name}", "http://provider.invalid")
    with pytest.raises(AppraisalError, match="must start with https"):
        sso.provider()


def test_the_code_is_redeemed_with_the_verifier_of_its_challenge(monkeypatch):
    sent, send = {}, requests.Session.send

    def watch(session, request, **options):
        sent.update(parse_qsl(f"{urlsplit(request.url).query}&{request.body}"))
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", watch)
    arrives_as("subject-1")
    digest = hashlib.sha256(sent["code_verifier"].encode()).digest()
    assert sent["code_challenge"] == urlsafe_base64_encode(digest)


@pytest.mark.parametrize(
    "fault", [{"iss": "https://elsewhere.invalid"}, {"aud": "other"}, {"exp": 1}]
)
def test_a_token_of_another_issuer_or_client_or_time_is_refused(office, monkeypatch, issuer, fault):
    arrives_as("subject-1", office.client)
    monkeypatch.setattr(OpenIDCode, "get_client_claims", lambda *_: {"iss": issuer} | fault)
    assert arrives_as("subject-1") == ""
