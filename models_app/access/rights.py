"""What each role allows, and what the maker of one request holds."""

from dataclasses import dataclass
from enum import StrEnum

from django.http import HttpRequest

from models_app.accounts.models.token import Token
from models_app.core.models.membership import in_words
from models_app.core.models.project import Project
from models_app.core.models.user import User
from models_app.jobs.models.job import Job


class Right(StrEnum):
    PUBLIC = "public"
    ACCOUNT = "account"
    OFFICE = "office"
    READ = "read"
    REVIEW = "review"
    MODEL = "model"
    SIGN = "sign"
    ADMINISTER = "administer"


_OF_ROLE = {
    "administrator": {Right.REVIEW, Right.MODEL, Right.ADMINISTER},
    "modeller": {Right.REVIEW, Right.MODEL},
    "reviewer": {Right.REVIEW, Right.SIGN},
}
WHO_MAY = {
    Right.OFFICE: "Only an office administrator can do this.",
    Right.REVIEW: "Only a modeller, a reviewer or an administrator of this project can do this.",
    Right.MODEL: "Only a modeller or an administrator of this project can do this.",
    Right.SIGN: "Only a reviewer of this project can sign a roll.",
    Right.ADMINISTER: "Only an administrator of this project can do this.",
}
_REVIEWERS_JOBS = (
    Job.Kind.AMEND,
    Job.Kind.EXPORT,
    Job.Kind.MODEL_EXPORT,
    Job.Kind.COMPARE,
    Job.Kind.VERIFY,
)


def right_to_start(kind: str | None) -> Right:
    return Right.REVIEW if kind in _REVIEWERS_JOBS else Right.MODEL


@dataclass
class Visit:
    user: User | None = None
    token: Token | None = None
    project: Project | None = None  # set only if it is within reach
    roles: frozenset[str] = frozenset()
    last_edit: int = 0  # in the project's trail, before the view read anything

    @property
    def rights(self) -> set[Right]:
        if self.user is None:
            return {Right.PUBLIC}
        held = {Right.PUBLIC, Right.ACCOUNT} | ({Right.READ} if self.project else set())
        if self.token and self.token.read_only:
            return held
        held.update(*(_OF_ROLE[role] for role in self.roles))
        return held | ({Right.OFFICE} if self.user.is_superuser else set())

    @property
    def standing(self) -> str:
        return in_words(self.roles)


def visit_of(request: HttpRequest) -> Visit:
    return getattr(request, "visit", None) or Visit()
