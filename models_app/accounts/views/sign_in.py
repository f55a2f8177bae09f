"""Signing in and out, passwords, and the first administrator."""

from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.views import LoginView, LogoutView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache

from models_app.accounts import forms
from models_app.accounts.services import check_password_link, is_valid_setup_token
from models_app.accounts.throttling import clear_attempts, set_device_cookie
from models_app.core.audit_context import get_audit_context
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.user import User


def sign_in(request: HttpRequest, user: User, method: str, next_url: str = "home") -> HttpResponse:
    """Start the user's session, record it in the audit trail, and redirect."""
    login(request, user)
    record_event(None, AuditKind.SIGN_IN, f"Signed in {method}", user_id=user.pk)
    response = redirect(next_url)
    set_device_cookie(response, user.username)
    return response


class SignInView(LoginView):
    """The sign-in page."""

    template_name = "accounts/sign_in.html"
    form_class = forms.SignInForm
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        extra = {"no_accounts": not User.objects.exists(), "has_sso": bool(settings.OIDC)}
        return super().get_context_data(**kwargs) | extra

    def form_valid(self, form: Any) -> HttpResponse:
        return sign_in(self.request, form.get_user(), "with a password", self.get_success_url())


def sign_out(request: HttpRequest) -> Any:
    response = LogoutView.as_view()(request)
    record_event(None, AuditKind.SIGN_IN, "Signed out")
    return response


class ChangePasswordView(SuccessMessageMixin, PasswordChangeView):  # type: ignore[type-arg]
    """The page where users change their password or connect single sign-on."""

    template_name = "accounts/password.html"
    form_class = forms.ChangePasswordForm
    success_url = reverse_lazy("home")
    success_message = "Your password is changed. Your other browsers are signed out."

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"has_sso": bool(settings.OIDC)}


@transaction.atomic
def create_first_administrator(request: HttpRequest, token: str) -> HttpResponse:
    if not is_valid_setup_token(token):
        return render(request, "accounts/setup.html", status=403)
    form = forms.FirstAdministratorForm(request.POST or None)
    if form.is_valid():
        return sign_in(request, form.save(), "with the setup link")
    return render(request, "accounts/setup.html", {"form": form})


@never_cache
def choose_password(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    """Let the holder of a password link set a password, and sign them in."""
    user = check_password_link(user_id, token)
    if user is None:
        return render(request, "accounts/link.html", status=403)
    form = forms.NewPasswordForm(user, request.POST or None)
    if form.is_valid():
        get_audit_context().user_id = user.pk
        clear_attempts(user.username)
        return sign_in(request, form.save(), "with a password link")
    context = {"form": form, "invited": user, "token": token, "has_sso": bool(settings.OIDC)}
    return render(request, "accounts/link.html", context)
