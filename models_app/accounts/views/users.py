"""The office's accounts."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from appraisal.errors import AppraisalError
from models_app.accounts import services
from models_app.accounts.forms import NewUserForm
from models_app.core.models.user import User
from models_app.core.pages import public_address

_ACTIONS: dict[str, Callable[[User], None]] = {
    "deactivate": services.deactivate,
    "reactivate": services.reactivate,
    "promote": partial(services.set_office_administrator, wanted=True),
    "demote": partial(services.set_office_administrator, wanted=False),
    "disconnect": services.disconnect,
}


@never_cache
def listing(request: HttpRequest) -> HttpResponse:
    form = NewUserForm(request.POST or None)
    if form.is_valid():
        with transaction.atomic():
            form.instance.set_unusable_password()
            return _show(request, user := form.save(), link=_link(request, user))
    projects = Count("memberships", filter=Q(memberships__project__deleted=None))
    users = User.objects.annotate(projects=projects).order_by("-is_active", "username")
    return render(request, "people/users.html", {"form": form, "users": users})


@never_cache
def detail(request: HttpRequest, user_id: int) -> HttpResponse:
    user, action = get_object_or_404(User, pk=user_id), request.POST.get("action", "")
    try:
        if action == "link":
            return _show(request, user, link=_link(request, user))
        if action in _ACTIONS:
            _ACTIONS[action](user)
            stepped_down = user == request.user and not (user.is_active and user.is_superuser)
            return redirect("home" if stepped_down else request.path)
    except AppraisalError as error:
        messages.error(request, str(error))
    return _show(request, user)


def _link(request: HttpRequest, user: User) -> str:
    return public_address(request, services.password_link(user))


def _show(request: HttpRequest, user: User, **context: Any) -> HttpResponse:
    context |= {
        "person": user,
        "memberships": user.memberships.filter(project__deleted=None).select_related("project"),
        "tokens": user.tokens.select_related("project"),
    }
    return render(request, "people/user.html", context)
