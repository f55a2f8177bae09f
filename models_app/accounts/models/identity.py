from django.conf import settings
from django.db import models


class Identity(models.Model):
    """Who a user is at the office's OpenID Connect provider. Names and e-mail prove nothing."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = (models.UniqueConstraint("issuer", "subject", name="identity_once"),)

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"
