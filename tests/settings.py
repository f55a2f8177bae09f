"""The product's settings, on a throwaway folder, whatever the environment points at."""

import atexit
import os
import shutil
import tempfile

from models_app.environment import set_default_environment

set_default_environment()
for name in (
    "DATABASE_URL",
    "REDIS_URL",
    "APPRAISAL_URL",
    "APPRAISAL_S3_URL",
    "APPRAISAL_OIDC_ISSUER",
):
    os.environ.pop(name, None)
os.environ["APPRAISAL_DATA_DIR"] = tempfile.mkdtemp(prefix="appraisal-tests-")
atexit.register(shutil.rmtree, os.environ["APPRAISAL_DATA_DIR"], ignore_errors=True)

from models_app.config.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
