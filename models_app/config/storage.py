"""Where files are kept: the data folder, or a bucket that speaks S3."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from appraisal.errors import AppraisalError
from models_app.config.variables import amount


def file_storage(data_dir: Path) -> dict[str, Any]:
    if not (url := os.environ.get("APPRAISAL_S3_URL")):
        return {"BACKEND": "models_app.storage.filesystem.Folder"}
    parts = urlsplit(url)
    bucket, _, folder = parts.path.strip("/").partition("/")
    # Given no keys, boto3 would go looking for some on other hosts.
    keys = [os.environ.get(f"APPRAISAL_S3_{name}") for name in ("ACCESS_KEY", "SECRET_KEY")]
    if parts.scheme not in ("http", "https") or not (parts.hostname and bucket and all(keys)):
        raise AppraisalError(
            "APPRAISAL_S3_URL must be like https://host/bucket, and come with "
            "APPRAISAL_S3_ACCESS_KEY and APPRAISAL_S3_SECRET_KEY."
        )
    options = {
        "endpoint_url": f"{parts.scheme}://{parts.netloc}",
        "bucket_name": bucket,
        "location": folder,
        "access_key": keys[0],
        "secret_key": keys[1],
        "region_name": os.environ.get("APPRAISAL_S3_REGION") or "us-east-1",
        "copies": data_dir / "copies",
        "most_bytes": int(amount("APPRAISAL_S3_COPIES_GB", 10) * 2**30),
    }
    return {"BACKEND": "models_app.storage.s3.Bucket", "OPTIONS": options}
