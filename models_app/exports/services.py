"""Save and delete a project's export layouts, with an audit event for each change."""

from django.db import transaction

from appraisal.errors import AppraisalError
from appraisal.exports import ExportLayout
from models_app.core.changes import settings_changes
from models_app.core.models.audit_event import AuditKind, record_event, subject_path
from models_app.core.models.project import Project, lock_project
from models_app.core.models.user import User
from models_app.exports.models import SavedLayout


@transaction.atomic
def save_layout(project: Project, layout_id: int, layout: ExportLayout, author: User) -> None:
    """Replace the saved layout with that id, or create one if there is none."""
    layouts = lock_project(project.pk).layouts
    if layouts.filter(name=layout.name).exclude(pk=layout_id).exists():
        raise AppraisalError("Another layout has that name.")
    saved = layouts.filter(pk=layout_id).first() or SavedLayout(project=project)
    changes = settings_changes(saved.data, layout.as_dict()) if saved.pk else []
    saved.name, saved.data, saved.author = layout.name, layout.as_dict(), author
    saved.save()
    subject = ("layout", layout_id or saved.pk)
    record_event(project, AuditKind.EXPORT, f'Saved the layout "{saved}"', changes, subject)


@transaction.atomic
def delete_layout(saved: SavedLayout) -> None:
    subject = ("layout", saved.pk)
    record_event(saved.project, AuditKind.EXPORT, f'Deleted the layout "{saved}"', (), subject)
    saved.delete()


def layout_ever_existed(project: Project, layout_id: int) -> bool:
    return project.audit_events.filter(subject=subject_path(("layout", layout_id))).exists()
