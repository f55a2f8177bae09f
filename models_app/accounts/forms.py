"""Accounts, passwords and API tokens."""

import datetime as dt
from typing import Any, ClassVar

from django import forms
from django.contrib.auth.forms import (
    AuthenticationForm,
    PasswordChangeForm,
    SetPasswordForm,
    UserCreationForm,
)
from django.utils import timezone

from models_app.accounts.browsers import familiar
from models_app.accounts.models.attempt import begin_attempt, disguised, forgive
from models_app.accounts.models.token import Token
from models_app.core.models.audit_event import Kind, origin, record
from models_app.core.models.membership import visible_projects
from models_app.core.models.user import User

_PASSWORD_RULE = "At least 8 characters, and not a common password."


class FirstAdministratorForm(UserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ("username",)
        help_texts = {"username": ""}  # noqa: RUF012

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__(*args, instance=User(is_staff=True, is_superuser=True), **kwargs)
        self.fields["password1"].help_text = _PASSWORD_RULE
        self.fields["password2"].help_text = ""


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors or not self.request:
            return self.cleaned_data
        name, (owner, mark) = self.cleaned_data["username"], familiar(self.request)
        own_browser = owner == disguised(name)
        begin_attempt(name, place := mark if own_browser else origin().address, own_browser)
        try:
            super().clean()
        except forms.ValidationError:
            # What was typed may be a password, and the trail is for ever.
            user = User.objects.filter(username=name).first()
            record(None, Kind.SIGN_IN, f"Failed to sign in as {user or 'an unknown user'}")
            raise
        forgive(name, place)
        return self.cleaned_data


class NewPasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = _PASSWORD_RULE
        self.fields["new_password2"].help_text = ""

    def save(self, commit: bool = True) -> Any:
        """Only the password, so as not to undo what an administrator did meanwhile."""
        super().save(commit=False).save(update_fields=["password"])
        return self.user


class ChangePasswordForm(NewPasswordForm, PasswordChangeForm):
    pass


class NewUserForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ("username", "first_name", "last_name")
        help_texts: ClassVar = {"username": "Letters, digits and @ . + - _"}

    def clean_username(self) -> str:
        name = User.normalize_username(str(self.cleaned_data["username"]))
        if User.objects.filter(username__iexact=name).exists():
            raise forms.ValidationError("Someone has that username. Choose another.")
        return name


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    days = forms.IntegerField(
        label="Days until it expires",
        min_value=1,
        max_value=3_650,
        required=False,
        help_text="Leave it blank, and it lasts until it is revoked.",
    )

    class Meta:
        model = Token
        fields = ("name", "project", "days", "read_only")
        labels: ClassVar = {"name": "What it is for", "read_only": "Read-only"}

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data, instance=Token(user=user))
        projects: Any = self.fields["project"]
        projects.queryset, projects.empty_label = visible_projects(user), "Every project of yours"

    def issue(self) -> str:
        if days := self.cleaned_data["days"]:
            self.instance.expires = timezone.now() + dt.timedelta(days)
        return str(self.instance.issue())
