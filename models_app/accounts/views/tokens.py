"""API tokens."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from models_app.accounts.forms import TokenForm
from models_app.accounts.models.token import Token
from models_app.core.pages import author


@never_cache
def listing(request: HttpRequest) -> HttpResponse:
    """A new token is shown this once, so it is in the answer and not in a message or an address."""
    user, secret = author(request), ""
    if (form := TokenForm(user, request.POST or None)).is_valid():
        secret, form = form.issue(), TokenForm(user)
    context = {"form": form, "secret": secret, "tokens": user.tokens.select_related("project")}
    return render(request, "accounts/tokens.html", context)


def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    user = author(request)
    token = get_object_or_404(Token if user.is_superuser else user.tokens, pk=token_id)
    token.revoke()
    messages.success(request, f'Revoked the token "{token}".')
    return redirect("tokens") if token.user == user else redirect("user", token.user_id)
