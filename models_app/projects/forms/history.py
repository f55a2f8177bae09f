"""Finding entries in the trail."""

import datetime as dt
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from models_app.core.forms import DateInput
from models_app.core.models.audit_event import Entry, Kind
from models_app.core.models.project import Project
from models_app.core.models.user import User


def _day(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=DateInput)


class TrailForm(forms.Form):
    words = forms.CharField(label="With the words", required=False, max_length=200)
    kind = forms.ChoiceField(
        label="About", choices=[("", "Anything"), *Kind.choices], required=False
    )
    user = forms.ModelChoiceField(
        User.objects.none(), label="By", required=False, empty_label="Anyone"
    )
    project = forms.ModelChoiceField(
        Project.objects.all(), required=False, empty_label="Any, or none"
    )
    since, until = _day("From"), _day("To")

    def __init__(self, project: Project | None, data: Any) -> None:
        super().__init__(data)
        self.entries, users = Entry.objects.all(), User.objects.order_by("username")
        if project:
            del self.fields["project"]
            self.entries = self.entries.filter(project=project)
            users = users.filter(Exists(self.entries.filter(user=OuterRef("pk"))))
        self.fields["user"].queryset = users  # type: ignore[attr-defined]

    def found(self) -> QuerySet[Entry]:
        if not self.is_valid():
            return self.entries.none()
        given = self.cleaned_data
        wanted = Q(**{key: given[key] for key in ("kind", "user", "project") if given.get(key)})
        for word in given["words"].split():
            wanted &= Q(what__icontains=word) | Q(changes__icontains=word)
        if given["since"]:
            wanted &= Q(at__gte=_moment(given["since"], dt.time.min))
        if given["until"]:
            wanted &= Q(at__lte=_moment(given["until"], dt.time.max))
        return self.entries.filter(wanted).select_related("user", "project")


def _moment(day: dt.date, time: dt.time) -> dt.datetime:
    """The first and last days of the calendar cannot be moved to UTC."""
    day = min(max(day, dt.date(1970, 1, 1)), dt.date(9000, 1, 1))
    return timezone.make_aware(dt.datetime.combine(day, time))
