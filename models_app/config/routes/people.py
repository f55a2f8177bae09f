"""Accounts, members and the trail."""

from django.urls import path

from models_app.views import accounts, members, sso, tokens, trail, users

urlpatterns = [
    path("sign-in/", accounts.SignIn.as_view(), name="sign_in"),
    path("sign-in/sso/", sso.start, name="sso"),
    path("sign-in/sso/return/", sso.finish, name="sso_return"),
    path("sign-out/", accounts.sign_out, name="sign_out"),
    path("setup/<str:token>/", accounts.setup, name="setup"),
    path("password/", accounts.ChangePassword.as_view(), name="password"),
    path("password/<int:user_id>/<str:token>/", accounts.password_link, name="password_link"),
    path("tokens/", tokens.listing, name="tokens"),
    path("tokens/<int:token_id>/revoke/", tokens.revoke, name="revoke_token"),
    path("users/", users.listing, name="users"),
    path("users/<int:user_id>/", users.detail, name="user"),
    path("history/", trail.history, name="office_trail"),
    path("history.csv", trail.download, name="office_trail_csv"),
    path("projects/<int:project_id>/members/", members.members, name="members"),
    path("projects/<int:project_id>/history/", trail.history, name="trail"),
    path("projects/<int:project_id>/history.csv", trail.download, name="trail_csv"),
]
