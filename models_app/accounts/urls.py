"""URLs for signing in, passwords, tokens and user accounts."""

from django.urls import path

from models_app.accounts.views import sign_in, sso, users

urlpatterns = [
    path("sign-in/", sign_in.SignInView.as_view(), name="sign_in"),
    path("sign-in/sso/", sso.start_sso, name="sso"),
    path("sign-in/sso/return/", sso.finish_sso, name="sso_return"),
    path("sign-out/", sign_in.sign_out, name="sign_out"),
    path("setup/<str:token>/", sign_in.create_first_administrator, name="setup"),
    path("password/", sign_in.ChangePasswordView.as_view(), name="password"),
    path("password/<int:user_id>/<str:token>/", sign_in.choose_password, name="password_link"),
    path("tokens/", users.token_list, name="tokens"),
    path("tokens/<int:token_id>/revoke/", users.revoke_token, name="revoke_token"),
    path("users/", users.user_list, name="users"),
    path("users/<int:user_id>/", users.user_detail, name="user"),
]
