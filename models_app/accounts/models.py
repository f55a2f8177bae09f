"""API tokens, single sign-on identities and sign-in attempts."""

import datetime as dt
import hashlib
import secrets

from django.conf import settings
from django.db import models, transaction
from django.utils import timezone

from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import Project

_LAST_USED_PRECISION = dt.timedelta(minutes=1)  # so that not every request writes


class Token(models.Model):
    """A program's key to the API, with at most its owner's permissions. Only a hash is stored."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=120)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    last_used = models.DateTimeField(null=True)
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
    def scope(self) -> str:
        level = "Read-only" if self.read_only else "Full"
        return f"{level} access to {self.project or 'every project'}"

    def restrict_projects(self, projects: models.QuerySet[Project]) -> models.QuerySet[Project]:
        return projects.filter(pk=self.project_id) if self.project_id else projects

    @transaction.atomic
    def issue(self) -> str:
        """Save the token and return its secret, which cannot be recovered later."""
        secret = f"awb_{secrets.token_urlsafe(32)}"
        self.digest = _hash_secret(secret)
        self.save()
        record_event(None, AuditKind.ACCOUNTS, f'Made the API token "{self}". {self.scope}')
        return secret

    @transaction.atomic
    def revoke(self) -> None:
        record_event(None, AuditKind.ACCOUNTS, f'Revoked the API token "{self}" of {self.user}')
        self.delete()


def _hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def parse_bearer_secret(authorization_header: str) -> str | None:
    scheme, _, secret = authorization_header.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def valid_tokens(secret: str) -> models.QuerySet[Token]:
    tokens = Token.objects.filter(digest=_hash_secret(secret), user__is_active=True)
    return tokens.exclude(expires__lte=timezone.now())


def authenticate_token(secret: str) -> Token | None:
    """Return the valid token that has this secret, if any, and note that it was used."""
    token = valid_tokens(secret).select_related("user").first()
    now = timezone.now()
    if token and (token.last_used is None or now - token.last_used > _LAST_USED_PRECISION):
        Token.objects.filter(pk=token.pk).update(last_used=now)
    return token


class Identity(models.Model):
    """A user's id at the OpenID Connect provider. A matching name or email proves nothing."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = (models.UniqueConstraint("issuer", "subject", name="identity_once"),)

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


class SignInAttempt(models.Model):
    """A sign-in that is under way or failed. It is stored so that limits hold across servers."""

    username_hash = models.CharField(max_length=64, db_index=True)
    source = models.TextField()  # the id of a known device, or else an IP address
    known_device = models.BooleanField()  # whether this user has signed in from the browser before
    created = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.source
