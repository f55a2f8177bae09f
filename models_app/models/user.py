from django.contrib.auth.models import AbstractUser
from django.core import signing

_SETUP_SALT = "first administrator"
_SETUP_SECONDS = 24 * 3600


class User(AbstractUser):
    pass


def setup_token() -> str:
    return signing.dumps("setup", salt=_SETUP_SALT)


def may_set_up(token: str) -> bool:
    """The link lasts a day, and only until the first account exists."""
    try:
        signing.loads(token, salt=_SETUP_SALT, max_age=_SETUP_SECONDS)
    except signing.BadSignature:
        return False
    return not User.objects.exists()
