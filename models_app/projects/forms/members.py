"""A person's roles in a project."""

from typing import Any

from django import forms

from models_app.core.models.membership import PROJECT_ROLES
from models_app.core.models.user import User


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
