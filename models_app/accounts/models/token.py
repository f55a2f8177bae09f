import datetime as dt
import hashlib
import secrets

from django.conf import settings
from django.db import models, transaction
from django.utils import timezone

from models_app.core.models.audit_event import Kind, record
from models_app.core.models.project import Project

_USE_NOTED_EVERY = dt.timedelta(minutes=1)


class Token(models.Model):
    """A program's key to the API, with its owner's rights at most. Only its hash is kept."""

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

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires <= timezone.now()

    @property
    def reach(self) -> str:
        return f"{'Reads' if self.read_only else 'Works in'} {self.project or 'every project'}"

    def within(self, projects: models.QuerySet[Project]) -> models.QuerySet[Project]:
        return projects.filter(pk=self.project_id) if self.project_id else projects

    @transaction.atomic
    def issue(self) -> str:
        """Saves it, and returns its secret, which is never known again."""
        secret = f"awb_{secrets.token_urlsafe(32)}"
        self.digest = _digest(secret)
        self.save()
        record(None, Kind.ACCOUNTS, f'Made the API token "{self}". {self.reach}')
        return secret

    @transaction.atomic
    def revoke(self) -> None:
        record(None, Kind.ACCOUNTS, f'Revoked the API token "{self}" of {self.user}')
        self.delete()


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def bearer_secret(authorization: str) -> str | None:
    scheme, _, secret = authorization.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def valid_tokens(secret: str) -> models.QuerySet[Token]:
    tokens = Token.objects.filter(digest=_digest(secret), user__is_active=True)
    return tokens.exclude(expires__lte=timezone.now())


def token_for(secret: str) -> Token | None:
    token = valid_tokens(secret).select_related("user").first()
    if token and (token.used is None or timezone.now() - token.used > _USE_NOTED_EVERY):
        Token.objects.filter(pk=token.pk).update(used=timezone.now())
    return token
