"""Forms for accounts, passwords and API tokens."""

import datetime as dt
from typing import Any, ClassVar

from django import forms
from django.contrib.auth import forms as auth_forms
from django.utils import timezone

from models_app.accounts.models import Token
from models_app.accounts.throttling import clear_attempts, record_attempt
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.membership import visible_projects
from models_app.core.models.user import User

_PASSWORD_RULE = "At least 8 characters, and not a common password."


class FirstAdministratorForm(auth_forms.UserCreationForm):  # type: ignore[type-arg]
    """Creates a new office's first account."""

    class Meta:
        model = User
        fields = ("username",)
        help_texts: ClassVar = {"username": ""}

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__(*args, instance=User(is_staff=True, is_superuser=True), **kwargs)
        self.fields["password1"].help_text = _PASSWORD_RULE
        self.fields["password2"].help_text = ""


class SignInForm(auth_forms.AuthenticationForm):
    """Django's sign-in form, with limits on guessing and an audit event for each failure."""

    def clean(self) -> dict[str, Any]:
        if self.errors or not self.request:
            return self.cleaned_data
        username = self.cleaned_data["username"]
        attempt = record_attempt(self.request, username)
        try:
            super().clean()
        except forms.ValidationError:
            # An unknown name may be a password, and the audit trail is permanent.
            user = User.objects.filter(username=username).first() or "an unknown user"
            record_event(None, AuditKind.SIGN_IN, f"Failed to sign in as {user}")
            raise
        clear_attempts(username, attempt.source)
        return self.cleaned_data


class NewPasswordForm(auth_forms.SetPasswordForm):  # type: ignore[type-arg]
    """Sets a password without asking for the old one."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = _PASSWORD_RULE
        self.fields["new_password2"].help_text = ""

    def save(self, commit: bool = True) -> Any:
        """Save only the password, so as not to undo what an administrator did meanwhile."""
        super().save(commit=False).save(update_fields=["password"])
        return self.user


class ChangePasswordForm(NewPasswordForm, auth_forms.PasswordChangeForm):
    """Sets a password after checking the old one."""


class NewUserForm(forms.ModelForm):  # type: ignore[type-arg]
    """Adds an account. Its owner chooses the password later, through a link."""

    class Meta:
        model = User
        fields = ("username", "first_name", "last_name")
        help_texts: ClassVar = {"username": "Letters, digits and @ . + - _"}

    def clean_username(self) -> str:
        username = User.normalize_username(str(self.cleaned_data["username"]))
        if User.objects.filter(username__iexact=username).exists():
            raise forms.ValidationError("That username is taken. Choose another.", code="unique")
        return username


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    """Issues an API token."""

    days = forms.IntegerField(
        label="Days until it expires",
        min_value=1,
        max_value=3_650,
        required=False,
        help_text="If this is blank, the token lasts until it is revoked.",
    )

    class Meta:
        model = Token
        fields = ("name", "project", "days", "read_only")
        labels: ClassVar = {"name": "What it is for", "read_only": "Read-only"}

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data, instance=Token(user=user))
        project_field: Any = self.fields["project"]
        project_field.queryset = visible_projects(user)
        project_field.empty_label = "All of your projects"

    def issue(self) -> str:
        """Save the token and return its secret."""
        if days := self.cleaned_data["days"]:
            self.instance.expires = timezone.now() + dt.timedelta(days)
        return str(self.instance.issue())
