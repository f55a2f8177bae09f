"""Who belongs to a project, and in which roles."""

from django.conf import settings
from django.db import models, transaction

from appraisal.errors import AppraisalError
from models_app.core.models.audit_event import Kind, record
from models_app.core.models.project import Project, lock
from models_app.core.models.user import User

ROLES = ("administrator", "modeller", "reviewer")


class Membership(models.Model):
    """A member may hold several roles. One who holds none is read-only."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    administrator = models.BooleanField(default=False)
    modeller = models.BooleanField(default=False)
    reviewer = models.BooleanField(default=False)

    class Meta:
        constraints = (models.UniqueConstraint("project", "user", name="member_once"),)

    def __str__(self) -> str:
        return in_words(self.roles)

    @property
    def roles(self) -> set[str]:
        return {role for role in ROLES if getattr(self, role)}


def in_words(roles: set[str] | frozenset[str] | None) -> str:
    if roles is None:
        return "not a member"
    return ", ".join(role for role in ROLES if role in roles) or "read-only"


def visible_projects(user: User) -> models.QuerySet[Project]:
    """Archived ones too, but not deleted ones."""
    projects = Project.objects.filter(deleted=None)
    return projects if user.is_superuser else projects.filter(memberships__user=user)


def restorable_projects(user: User) -> models.QuerySet[Project]:
    projects = Project.objects.exclude(deleted=None).filter(erased=None)
    if user.is_superuser:
        return projects
    return projects.filter(memberships__user=user, memberships__administrator=True)


@transaction.atomic
def found(project: Project, user: User) -> Project:
    """Save a new project, with its maker as its administrator."""
    project.save()
    Membership.objects.create(project=project, user=user, administrator=True)
    record(project, Kind.PROJECT, f"Created the project {project}, as its administrator")
    return project


@transaction.atomic
def set_roles(project: Project, user: User, roles: set[str] | None) -> None:
    """None takes the person out of the project."""
    lock(project.pk)
    own = project.memberships.filter(user=user)
    before = next((member.roles for member in own), None)
    if roles == before:
        return
    others = project.memberships.filter(administrator=True, user__is_active=True).exclude(user=user)
    if "administrator" in (before or set()) - (roles or set()) and not others.exists():
        raise AppraisalError("A project needs an administrator. Appoint another one first.")
    verb = "Removed" if roles is None else "Added" if before is None else "Changed the roles of"
    change = ("Roles", in_words(before), in_words(roles))
    record(project, Kind.MEMBERS, f"{verb} {user}", [change], subject=("member", user.pk))
    if roles is None:
        own.delete()
    else:
        project.memberships.update_or_create(user=user, defaults={r: r in roles for r in ROLES})
