"""Signing in and out, passwords, and the first administrator."""

from typing import Any

from django.conf import settings
from django.contrib.auth import login, views as auth
from django.contrib.auth.tokens import default_token_generator
from django.contrib.messages.views import SuccessMessageMixin
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache

from models_app.accounts.browsers import remember
from models_app.accounts.forms import (
    ChangePasswordForm,
    FirstAdministratorForm,
    NewPasswordForm,
    SignInForm,
)
from models_app.accounts.models.attempt import forgive
from models_app.core.models.audit_event import Kind, origin, record
from models_app.core.models.user import User, may_set_up


def enter(request: HttpRequest, user: User, how: str, then: str = "home") -> HttpResponse:
    login(request, user)
    record(None, Kind.SIGN_IN, f"Signed in {how}", by=user.pk)
    remember(response := redirect(then), user.username)
    return response


class SignIn(auth.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        more = {"no_accounts": not User.objects.exists(), "sso": bool(settings.OIDC)}
        return super().get_context_data(**kwargs) | more

    def form_valid(self, form: Any) -> HttpResponse:
        return enter(self.request, form.get_user(), "with a password", self.get_success_url())


def sign_out(request: HttpRequest) -> Any:
    response = auth.LogoutView.as_view()(request)
    record(None, Kind.SIGN_IN, "Signed out")
    return response


class ChangePassword(SuccessMessageMixin, auth.PasswordChangeView):  # type: ignore[type-arg]
    template_name = "accounts/password.html"
    form_class = ChangePasswordForm
    success_url = reverse_lazy("home")
    success_message = "Your password is changed. Your other browsers are signed out."

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"sso": bool(settings.OIDC)}


@transaction.atomic
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not may_set_up(token):
        return render(request, "accounts/setup.html", status=403)
    form = FirstAdministratorForm(request.POST or None)
    if form.is_valid():
        return enter(request, form.save(), "with the set-up link")
    return render(request, "accounts/setup.html", {"form": form})


def invited(user_id: int, token: str) -> User | None:
    """The person whose password link this is, while it works."""
    user = User.objects.filter(pk=user_id, is_active=True).first()
    return user if default_token_generator.check_token(user, token) else None


@never_cache
def password_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    if (user := invited(user_id, token)) is None:
        return render(request, "accounts/link.html", status=403)
    form = NewPasswordForm(user, request.POST or None)
    if form.is_valid():
        origin().user_id = user.pk
        forgive(user.username)
        return enter(request, form.save(), "with a password link")
    context = {"form": form, "invited": user, "token": token, "sso": bool(settings.OIDC)}
    return render(request, "accounts/link.html", context)
