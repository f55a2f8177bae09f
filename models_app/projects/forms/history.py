"""The form that filters the audit history."""

import datetime as dt
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from models_app.core.forms import DateInput
from models_app.core.models.audit_event import AuditEvent, AuditKind
from models_app.core.models.project import Project
from models_app.core.models.user import User


class HistoryFilterForm(forms.Form):
    """Filters for one project's audit events or, with no project, for the whole office's."""

    words = forms.CharField(label="With the words", required=False, max_length=200)
    kind = forms.ChoiceField(
        label="About", choices=[("", "Anything"), *AuditKind.choices], required=False
    )
    user = forms.ModelChoiceField(
        User.objects.none(), label="By", required=False, empty_label="Anyone"
    )
    project = forms.ModelChoiceField(
        Project.objects.all(), required=False, empty_label="Any, or none"
    )
    since = forms.DateField(label="From", required=False, widget=DateInput)
    until = forms.DateField(label="To", required=False, widget=DateInput)

    def __init__(self, project: Project | None, data: Any) -> None:
        super().__init__(data)
        self.events = AuditEvent.objects.all()
        users = User.objects.order_by("username")
        if project:
            del self.fields["project"]
            self.events = self.events.filter(project=project)
            users = users.filter(Exists(self.events.filter(user=OuterRef("pk"))))
        self.fields["user"].queryset = users  # type: ignore[attr-defined]

    def matching_events(self) -> QuerySet[AuditEvent]:
        if not self.is_valid():
            return self.events.none()
        filters = self.cleaned_data
        exact = ("kind", "user", "project")
        wanted = Q(**{key: filters[key] for key in exact if filters.get(key)})
        for word in filters["words"].split():
            wanted &= Q(description__icontains=word) | Q(changes__icontains=word)
        if filters["since"]:
            wanted &= Q(created__gte=_aware_datetime(filters["since"], dt.time.min))
        if filters["until"]:
            wanted &= Q(created__lte=_aware_datetime(filters["until"], dt.time.max))
        return self.events.filter(wanted).select_related("user", "project")


def _aware_datetime(day: dt.date, time: dt.time) -> dt.datetime:
    """Combine a day and a time, clear of the calendar's ends, which overflow in UTC."""
    day = min(max(day, dt.date(1970, 1, 1)), dt.date(9000, 1, 1))
    return timezone.make_aware(dt.datetime.combine(day, time))
