"""Save and delete a project's export layouts, with an audit event for each change."""

from django.db import transaction

from appraisal.errors import AppraisalError
from appraisal.exports.layout import ExportLayout
from models_app.core.models.audit_event import Kind, differences, path_of, record
from models_app.core.models.project import Project, lock
from models_app.core.models.user import User
from models_app.exports.models import SavedLayout


@transaction.atomic
def save_layout(project: Project, layout_id: int, layout: ExportLayout, author: User) -> None:
    """Replace the saved layout with that id, or create one if there is none."""
    layouts = lock(project.pk).layouts
    if layouts.filter(name=layout.name).exclude(pk=layout_id).exists():
        raise AppraisalError("Another layout has that name.")
    saved = layouts.filter(pk=layout_id).first() or SavedLayout(project=project)
    changes = differences(saved.data, layout.as_dict()) if saved.pk else []
    saved.name, saved.data, saved.author = layout.name, layout.as_dict(), author
    saved.save()
    subject = ("layout", layout_id or saved.pk)
    record(project, Kind.EXPORT, f'Saved the layout "{saved}"', changes, subject)


@transaction.atomic
def delete_layout(saved: SavedLayout) -> None:
    record(saved.project, Kind.EXPORT, f'Deleted the layout "{saved}"', (), ("layout", saved.pk))
    saved.delete()


def layout_ever_existed(project: Project, layout_id: int) -> bool:
    return project.trail.filter(subject=path_of(("layout", layout_id))).exists()
