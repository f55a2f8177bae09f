"""Forms for a project's settings, its members and its history."""

import datetime as dt
from typing import Any, ClassVar

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from models_app.core.forms import DateInput
from models_app.core.models.audit_event import AuditEvent, AuditKind
from models_app.core.models.membership import PROJECT_ROLES
from models_app.core.models.project import Project
from models_app.core.models.user import User


class ProjectForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Project
        fields = ("name", "jurisdiction", "property_class", "valuation_date")
        widgets: ClassVar = {
            "name": forms.TextInput({"autofocus": True, "placeholder": "2027 residential"}),
            "valuation_date": DateInput,
        }
        help_texts: ClassVar = {
            "valuation_date": "The date as of which new models value parcels. "
            "Leave it blank for the date of the latest sale."
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if (
            self.instance.pk
            and self.instance.classes.filter(definition_data__isnull=False).exists()
        ):
            del self.fields["property_class"]  # the Classes page now names them


class MemberForm(forms.Form):
    """Add a member, change a member's roles, or remove one."""

    user = forms.ModelChoiceField(User.objects.order_by("username"))
    roles = forms.MultipleChoiceField(
        choices=[(role, role) for role in PROJECT_ROLES], required=False
    )

    def clean_user(self) -> Any:
        user = self.cleaned_data["user"]
        if not user.is_active and "add" in self.data:
            raise forms.ValidationError(f"{user} is deactivated.")
        return user

    @property
    def new_roles(self) -> set[str] | None:
        """The roles that were checked, or None to remove the member."""
        return None if "remove" in self.data else set(self.cleaned_data["roles"])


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
