"""The permissions that each role grants, and those of the current request."""

from dataclasses import dataclass, field
from enum import StrEnum

from django.http import HttpRequest

from models_app.accounts.models import Token
from models_app.core.models.membership import describe_roles
from models_app.core.models.project import Project
from models_app.core.models.user import User
from models_app.jobs.models.job import Job


class Permission(StrEnum):
    """What a route can require. Those from READ on apply to one project."""

    PUBLIC = "public"
    SIGNED_IN = "signed in"
    MANAGE_OFFICE = "manage office"
    READ = "read"
    REVIEW = "review"
    MODEL = "model"
    SIGN = "sign"
    ADMINISTER = "administer"


_ROLE_PERMISSIONS = {
    "administrator": {Permission.REVIEW, Permission.MODEL, Permission.ADMINISTER},
    "modeler": {Permission.REVIEW, Permission.MODEL},
    "reviewer": {Permission.REVIEW, Permission.SIGN},
}
DENIAL_MESSAGES = {
    Permission.MANAGE_OFFICE: "Only an office administrator can do this.",
    Permission.REVIEW: "Only a modeler, reviewer or administrator of this project can do this.",
    Permission.MODEL: "Only a modeler or an administrator of this project can do this.",
    Permission.SIGN: "Only a reviewer of this project can sign a roll.",
    Permission.ADMINISTER: "Only an administrator of this project can do this.",
}


def job_permission(kind: str | None) -> Permission:
    """Return the permission that is needed to start, cancel or retry a job of this kind."""
    kinds = Job.Kind
    if kind in (kinds.AMEND, kinds.EXPORT, kinds.MODEL_EXPORT, kinds.COMPARE, kinds.VERIFY):
        return Permission.REVIEW
    return Permission.MODEL


@dataclass
class RequestAccess:
    """Who is making a request, and their roles in the project that its URL names."""

    user: User | None = None
    token: Token | None = None
    project: Project | None = None  # set only if the user may see it
    roles: set[str] = field(default_factory=set)
    last_edit: int = 0  # the id of the project's latest edit event, before the view read anything

    @property
    def permissions(self) -> set[Permission]:
        if self.user is None:
            return {Permission.PUBLIC}
        granted = {Permission.PUBLIC, Permission.SIGNED_IN}
        if self.project:
            granted.add(Permission.READ)
        if self.token and self.token.read_only:
            return granted
        if self.user.is_superuser:
            granted.add(Permission.MANAGE_OFFICE)
        return granted.union(*(_ROLE_PERMISSIONS[role] for role in self.roles))

    @property
    def role_label(self) -> str:
        return describe_roles(self.roles)

    def explain_denial(self, required: Permission) -> str:
        if self.token and self.token.read_only:
            return "This token is read-only."
        message = DENIAL_MESSAGES[required]
        if self.project:
            message += f" Your role: {self.role_label}. The Members page lists the administrators."
        return message


def get_access(request: HttpRequest) -> RequestAccess:
    """Return the request's access, which is anonymous until the middleware has set it."""
    return getattr(request, "access", None) or RequestAccess()
