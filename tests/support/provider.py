"""A real OpenID Connect provider on loopback."""

from contextlib import contextmanager
from operator import attrgetter

import oidc_provider_mock
import pytest
from authlib.oauth2 import OAuth2Request
from joserfc.jwk import RSAKey
from oidc_provider_mock._app import OpenIDCode


@contextmanager
def provider():
    """Yields its issuer. It signs in whoever is named on its page."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # for the provider, which has no TLS
        _bring_up_to_date(patch)
        with oidc_provider_mock.run_server_in_thread(require_nonce=True) as server:
            yield f"http://localhost:{server.server_port}"


def _bring_up_to_date(patch):
    """The provider uses names that Authlib's server side has since replaced."""
    for name in ("redirect_uri", "data"):
        patch.setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")), False)
    patch.setattr(OpenIDCode, "get_client_claims", lambda it, _: {"iss": _config(it)["iss"]})
    patch.setattr(
        OpenIDCode,
        "resolve_client_private_key",
        lambda it, _: RSAKey.import_key(_config(it)["key"]),
    )


def _config(grant):
    return grant.get_jwt_config(None)
