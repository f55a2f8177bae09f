import datetime as dt
import hashlib
import secrets

from django.conf import settings
from django.db import models
from django.utils import timezone

from models_app.models.project import Project
from models_app.models.user import User

_USE_NOTED_EVERY = dt.timedelta(minutes=1)


class Token(models.Model):
    """A program's key to the API, with its owner's rights. Only its hash is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=120)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    used = models.DateTimeField(null=True)
    expires = models.DateTimeField(null=True)
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="+")
    read_only = models.BooleanField(default=False)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue_token(user: User, name: str) -> str:
    secret = f"awb_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=_digest(secret))
    return secret


def owner_of(secret: str) -> User | None:
    tokens = Token.objects.filter(digest=_digest(secret), user__is_active=True)
    if (token := tokens.select_related("user").first()) is None:
        return None
    if token.used is None or timezone.now() - token.used > _USE_NOTED_EVERY:
        tokens.update(used=timezone.now())
    return token.user
