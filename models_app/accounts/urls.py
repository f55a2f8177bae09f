"""URLs for signing in, passwords, tokens and user accounts."""

from django.urls import path

from models_app.accounts.views import sign_in, sso, tokens, users

urlpatterns = [
    path("sign-in/", sign_in.SignIn.as_view(), name="sign_in"),
    path("sign-in/sso/", sso.start, name="sso"),
    path("sign-in/sso/return/", sso.finish, name="sso_return"),
    path("sign-out/", sign_in.sign_out, name="sign_out"),
    path("setup/<str:token>/", sign_in.setup, name="setup"),
    path("password/", sign_in.ChangePassword.as_view(), name="password"),
    path("password/<int:user_id>/<str:token>/", sign_in.password_link, name="password_link"),
    path("tokens/", tokens.listing, name="tokens"),
    path("tokens/<int:token_id>/revoke/", tokens.revoke, name="revoke_token"),
    path("users/", users.listing, name="users"),
    path("users/<int:user_id>/", users.detail, name="user"),
]
