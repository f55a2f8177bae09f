"""The office's OpenID Connect provider, if it has one."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from appraisal.errors import AppraisalError


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    secret: str = field(repr=False)
    admits_newcomers: bool = False


def provider() -> Provider | None:
    issuer, client_id, secret, newcomers = (
        os.environ.get(f"APPRAISAL_OIDC_{name}", "")
        for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET", "NEW_USERS")
    )
    if not issuer:
        return None
    parts = urlsplit(issuer)
    on_this_machine = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not ((parts.scheme == "https" or on_this_machine) and client_id and secret):
        raise AppraisalError(
            "APPRAISAL_OIDC_ISSUER must start with https://, and come with "
            "APPRAISAL_OIDC_CLIENT_ID and APPRAISAL_OIDC_CLIENT_SECRET."
        )
    return Provider(issuer, client_id, secret, newcomers == "1")
