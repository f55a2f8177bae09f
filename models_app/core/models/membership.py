"""Who belongs to a project, and in which roles."""

from django.conf import settings
from django.db import models, transaction

from appraisal.errors import AppraisalError
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import Project, lock_project
from models_app.core.models.user import User

PROJECT_ROLES = ("administrator", "modeler", "reviewer")


class Membership(models.Model):
    """A user's roles in a project. A member who has no role is read-only."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    administrator = models.BooleanField(default=False)
    modeler = models.BooleanField(default=False)
    reviewer = models.BooleanField(default=False)

    class Meta:
        constraints = (models.UniqueConstraint("project", "user", name="member_once"),)

    def __str__(self) -> str:
        return describe_roles(self.roles)

    @property
    def roles(self) -> set[str]:
        return {role for role in PROJECT_ROLES if getattr(self, role)}


def describe_roles(roles: set[str] | None) -> str:
    if roles is None:
        return "not a member"
    return ", ".join(role for role in PROJECT_ROLES if role in roles) or "read-only"


def visible_projects(user: User) -> models.QuerySet[Project]:
    """Return the projects that a user may open, which includes archived but not deleted ones."""
    projects = Project.objects.filter(deleted=None)
    return projects if user.is_superuser else projects.filter(memberships__user=user)


def restorable_projects(user: User) -> models.QuerySet[Project]:
    """Return the deleted projects that a user administers, unless they have been erased."""
    projects = Project.objects.exclude(deleted=None).filter(erased=None)
    if user.is_superuser:
        return projects
    return projects.filter(memberships__user=user, memberships__administrator=True)


@transaction.atomic
def save_new_project(project: Project, user: User) -> Project:
    """Save a new project, with its creator as its administrator."""
    project.save()
    Membership.objects.create(project=project, user=user, administrator=True)
    record_event(project, AuditKind.PROJECT, f"Created the project {project}, as its administrator")
    return project


@transaction.atomic
def set_roles(project: Project, user: User, roles: set[str] | None) -> None:
    """Give a user exactly these roles. None removes them from the project."""
    lock_project(project.pk)
    membership = project.memberships.filter(user=user).first()
    old_roles = membership.roles if membership else None
    if roles == old_roles:
        return
    steps_down = membership and membership.administrator and "administrator" not in (roles or ())
    administrators = project.memberships.filter(administrator=True, user__is_active=True)
    if steps_down and not administrators.exclude(user=user).exists():
        raise AppraisalError("A project needs an administrator. Appoint another one first.")
    if roles is None:
        project.memberships.filter(user=user).delete()
        verb = "Removed"
    else:
        flags = {role: role in roles for role in PROJECT_ROLES}
        project.memberships.update_or_create(user=user, defaults=flags)
        verb = "Changed the roles of" if membership else "Added"
    change = ("Roles", describe_roles(old_roles), describe_roles(roles))
    record_event(project, AuditKind.MEMBERS, f"{verb} {user}", [change], ("member", user.pk))
