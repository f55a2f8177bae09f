"""A person's roles in a project."""

from typing import Any

from django import forms

from models_app.core.models.membership import ROLES
from models_app.core.models.user import User


class MemberForm(forms.Form):
    user = forms.ModelChoiceField(User.objects.order_by("username"))
    roles = forms.MultipleChoiceField(choices=[(role, role) for role in ROLES], required=False)

    def clean_user(self) -> Any:
        if not (user := self.cleaned_data["user"]).is_active and "add" in self.data:
            raise forms.ValidationError(f"{user} is deactivated.")
        return user

    @property
    def wanted(self) -> set[str] | None:
        return None if "remove" in self.data else set(self.cleaned_data["roles"])
