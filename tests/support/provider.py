"""A real OpenID Connect provider on loopback."""

from contextlib import contextmanager
from operator import attrgetter

import oidc_provider_mock
import pytest
from authlib.oauth2 import OAuth2Request


@contextmanager
def provider():
    """Yields its issuer. It signs in whoever is named on its page."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # for the provider, which has no TLS
        # The provider reads two attributes that Authlib has since moved to the payload.
        for name in ("redirect_uri", "data"):
            patch.setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")), False)
        with oidc_provider_mock.run_server_in_thread(require_nonce=True) as server:
            yield f"http://localhost:{server.server_port}"
