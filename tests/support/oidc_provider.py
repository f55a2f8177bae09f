"""A real OpenID Connect provider on loopback."""

from contextlib import contextmanager
from operator import attrgetter

import oidc_provider_mock
import pytest
from authlib.oauth2 import OAuth2Request
from joserfc.jwk import RSAKey
from oidc_provider_mock._app import OpenIDCode


@contextmanager
def run_oidc_provider():
    """Yield the issuer of a provider that signs in whoever is named on its page."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # for the provider, which has no TLS
        _patch_for_current_authlib(patch)
        with oidc_provider_mock.run_server_in_thread(require_nonce=True) as server:
            yield f"http://localhost:{server.server_port}"


def _patch_for_current_authlib(patch):
    """Restore what the provider needs: names that Authlib's server side has replaced."""
    for name in ("redirect_uri", "data"):
        patch.setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")), False)
    patch.setattr(OpenIDCode, "get_client_claims", lambda grant, _: {"iss": _config(grant)["iss"]})
    patch.setattr(
        OpenIDCode,
        "resolve_client_private_key",
        lambda grant, _: RSAKey.import_key(_config(grant)["key"]),
    )


def _config(grant):
    return grant.get_jwt_config(None)
