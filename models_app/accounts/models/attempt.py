"""Limits on guessing a password. They are counted in the database, so they hold across servers."""

import datetime as dt
import math

from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from appraisal import formatting
from models_app.core.errors import TooManyError

WINDOW = dt.timedelta(minutes=15)
FROM_ONE_PLACE, FROM_ALL_STRANGE_PLACES = 5, 20


class Attempt(models.Model):
    """A sign-in that is under way, or that failed."""

    name = models.CharField(max_length=64, db_index=True)
    place = models.TextField()  # an address, or a browser in which this person has signed in
    familiar = models.BooleanField()
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.place


def disguised(username: str) -> str:
    """People type their passwords into the wrong box."""
    return salted_hmac("sign-in name", username, algorithm="sha256").hexdigest()


def begin_attempt(username: str, place: str, familiar: bool) -> None:
    """It counts before the password is checked, so that guesses sent together all count."""
    Attempt.objects.filter(at__lt=timezone.now() - WINDOW).delete()
    attempt = Attempt.objects.create(name=disguised(username), place=place, familiar=familiar)
    others = Attempt.objects.filter(name=attempt.name, familiar=familiar).exclude(pk=attempt.pk)
    limits = [(others.filter(place=place), FROM_ONE_PLACE)]
    limits += [] if familiar else [(others, FROM_ALL_STRANGE_PLACES)]
    for counted, most in limits:
        if oldest := counted.order_by("-at")[most - 1 : most].first():
            attempt.delete()
            seconds = math.ceil((oldest.at + WINDOW - timezone.now()).total_seconds())
            raise TooManyError(
                f"Too many wrong passwords. Wait {formatting.pluralize(math.ceil(seconds / 60), 'minute')}"
                ", or ask an office administrator for a new password link.",
                seconds,
            )


def forgive(username: str, place: str | None = None) -> None:
    attempts = Attempt.objects.filter(name=disguised(username))
    (attempts if place is None else attempts.filter(place=place)).delete()
