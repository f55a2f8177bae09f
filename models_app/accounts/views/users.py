"""The pages for managing accounts and API tokens."""

from collections.abc import Callable
from functools import partial

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from appraisal.errors import AppraisalError
from models_app.accounts import services
from models_app.accounts.forms import NewUserForm, TokenForm
from models_app.accounts.models import Token
from models_app.core.models.user import User
from models_app.core.pages import absolute_url, current_user

_ACTIONS: dict[str, Callable[[User], None]] = {
    "deactivate": services.deactivate_user,
    "reactivate": services.reactivate_user,
    "promote": partial(services.set_office_administrator, is_administrator=True),
    "demote": partial(services.set_office_administrator, is_administrator=False),
    "disconnect": services.disconnect_identity,
}


@never_cache
def user_list(request: HttpRequest) -> HttpResponse:
    """List the accounts, or add one and show its password link."""
    form = NewUserForm(request.POST or None)
    if form.is_valid():
        with transaction.atomic():
            form.instance.set_unusable_password()
            return _render_user(request, form.save(), make_link=True)
    project_count = Count("memberships", filter=Q(memberships__project__deleted=None))
    users = User.objects.annotate(project_count=project_count).order_by("-is_active", "username")
    return render(request, "accounts/users.html", {"form": form, "users": users})


@never_cache
def user_detail(request: HttpRequest, user_id: int) -> HttpResponse:
    user = get_object_or_404(User, pk=user_id)
    action = request.POST.get("action", "")
    try:
        if action == "link":
            return _render_user(request, user, make_link=True)
        if action in _ACTIONS:
            _ACTIONS[action](user)
            stepped_down = user == request.user and not (user.is_active and user.is_superuser)
            return redirect("home" if stepped_down else request.path)
    except AppraisalError as error:
        messages.error(request, str(error))
    return _render_user(request, user)


def _render_user(request: HttpRequest, user: User, make_link: bool = False) -> HttpResponse:
    context = {
        "person": user,
        "link": absolute_url(request, services.make_password_link(user)) if make_link else "",
        "memberships": user.memberships.filter(project__deleted=None).select_related("project"),
        "tokens": user.tokens.select_related("project"),
    }
    return render(request, "accounts/user.html", context)


@never_cache
def token_list(request: HttpRequest) -> HttpResponse:
    """List and issue tokens. There is no redirect, to keep a secret out of cookies and URLs."""
    user = current_user(request)
    form = TokenForm(user, request.POST or None)
    context = {"form": form, "tokens": user.tokens.select_related("project"), "secret": ""}
    if form.is_valid():
        context |= {"secret": form.issue(), "form": TokenForm(user)}
    return render(request, "accounts/tokens.html", context)


def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    user = current_user(request)
    token = get_object_or_404(Token if user.is_superuser else user.tokens, pk=token_id)
    token.revoke()
    messages.success(request, f'Revoked the token "{token}".')
    return redirect("tokens") if token.user == user else redirect("user", token.user_id)
