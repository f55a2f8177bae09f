"""Read settings from environment variables. A mistyped one is refused by name."""

import os
import secrets
import zoneinfo
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from appraisal.errors import AppraisalError


def read_positive_number(name: str, default: float) -> float:
    text = os.environ.get(name) or str(default)
    if not (text.replace(".", "", 1).isdecimal() and float(text) > 0):
        raise AppraisalError(f'{name} must be a number above zero, not "{text}".')
    return float(text)


def read_time_zone() -> str:
    if name := os.environ.get("APPRAISAL_TIME_ZONE"):
        try:
            zoneinfo.ZoneInfo(name)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
            message = f'APPRAISAL_TIME_ZONE must be a name such as America/Chicago, not "{name}".'
            raise AppraisalError(message) from error
    return name or "UTC"


def read_secret_key(data_dir: Path) -> str:
    """Return APPRAISAL_SECRET_KEY, or else the data folder's key, which is made on first use."""
    if key := os.environ.get("APPRAISAL_SECRET_KEY"):
        return key
    path = data_dir / "secret-key"
    with suppress(FileExistsError):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(descriptor, "w") as file:
            file.write(secrets.token_urlsafe(50))
    return path.read_text().strip()


@dataclass(frozen=True)
class OidcProvider:
    """The office's OpenID Connect provider."""

    issuer: str
    client_id: str
    secret: str = field(repr=False)
    creates_users: bool = False  # whether anyone that it signs in gets an account


def read_oidc_provider() -> OidcProvider | None:
    issuer = os.environ.get("APPRAISAL_OIDC_ISSUER")
    if not issuer:
        return None
    client_id = os.environ.get("APPRAISAL_OIDC_CLIENT_ID")
    secret = os.environ.get("APPRAISAL_OIDC_CLIENT_SECRET")
    url = urlsplit(issuer)
    is_loopback = url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1", "::1")
    if not ((url.scheme == "https" or is_loopback) and client_id and secret):
        raise AppraisalError(
            "APPRAISAL_OIDC_ISSUER must start with https://, and come with "
            "APPRAISAL_OIDC_CLIENT_ID and APPRAISAL_OIDC_CLIENT_SECRET."
        )
    creates_users = os.environ.get("APPRAISAL_OIDC_NEW_USERS") == "1"
    return OidcProvider(issuer, client_id, secret, creates_users)


def read_file_storage(data_dir: Path) -> dict[str, Any]:
    """Return the default entry of STORAGES: an S3 bucket if one is set, or else the data folder."""
    if not os.environ.get("APPRAISAL_S3_URL"):
        return {"BACKEND": "models_app.storage.filesystem.DurableFileStorage"}
    url = urlsplit(os.environ["APPRAISAL_S3_URL"])
    bucket, _, folder = url.path.strip("/").partition("/")
    access_key = os.environ.get("APPRAISAL_S3_ACCESS_KEY")
    secret_key = os.environ.get("APPRAISAL_S3_SECRET_KEY")
    has_keys = access_key and secret_key  # without them, boto3 would look for some on other hosts
    if not (url.scheme in ("http", "https") and url.hostname and bucket and has_keys):
        raise AppraisalError(
            "APPRAISAL_S3_URL must be like https://host/bucket, and come with "
            "APPRAISAL_S3_ACCESS_KEY and APPRAISAL_S3_SECRET_KEY."
        )
    options = {
        "endpoint_url": f"{url.scheme}://{url.netloc}",
        "bucket_name": bucket,
        "location": folder,
        "access_key": access_key,
        "secret_key": secret_key,
        "region_name": os.environ.get("APPRAISAL_S3_REGION") or "us-east-1",
        "cache_dir": data_dir / "copies",
        "max_cache_bytes": int(read_positive_number("APPRAISAL_S3_COPIES_GB", 10) * 2**30),
    }
    return {"BACKEND": "models_app.storage.s3.CachedS3Storage", "OPTIONS": options}
