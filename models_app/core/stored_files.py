"""Find the stored files that the database refers to, and delete orphans that crashed jobs left."""

import datetime as dt
import logging
import re
from collections.abc import Iterator
from typing import Any

from django.apps import apps as installed_apps
from django.apps.registry import Apps
from django.core.files.storage import default_storage
from django.db import models
from django.db.models.functions import Cast
from django.utils import timezone

from models_app.core.models.project import Project

# In a database of release 0.1.0, SharedSubtask is named Piece.
_TRANSIENT_MODELS = {"sessions.session", "models_app.sharedsubtask", "models_app.piece"}
_PROJECT_FILE = re.compile(r"project-\d+/\w[^/\\]*")
_MIN_ORPHAN_AGE = dt.timedelta(days=1)
logger = logging.getLogger(__name__)


def persistent_models(apps: Apps = installed_apps) -> list[type[models.Model]]:
    """Return a model for each table, many-to-many ones too, except sessions and subtasks."""
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.label_lower not in _TRANSIENT_MODELS and not model._meta.proxy
    ]


def _columns(apps: Apps, field_type: type) -> Iterator[tuple[models.QuerySet[Any], str]]:
    for model in persistent_models(apps):
        for field in model._meta.local_concrete_fields:
            if isinstance(field, field_type):
                yield model._base_manager.order_by(), field.name


def attached_files(apps: Apps = installed_apps) -> set[str]:
    """Return the names in file fields. Each of these files must exist."""
    names: set[str] = set()
    for rows, column in _columns(apps, models.FileField):
        names.update(filter(None, rows.values_list(column, flat=True)))
    return names


def mentioned_files(apps: Apps = installed_apps) -> set[str]:
    """Return the names in JSON fields, such as a revaluation's uploads. These may be gone."""
    names: set[str] = set()
    for rows, column in _columns(apps, models.JSONField):
        as_text = rows.alias(as_text=Cast(column, models.TextField()))
        for data in as_text.filter(as_text__contains="project-").values_list(column, flat=True):
            names.update(filter(_PROJECT_FILE.fullmatch, _strings_in(data)))
    return names


def _strings_in(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict):
        yield from _strings_in([*data, *data.values()])
    elif isinstance(data, list):
        for item in data:
            yield from _strings_in(item)


def list_project_files(project: Project) -> list[str]:
    """Return the name of every file in a project's folder."""
    folder = f"project-{project.pk}"
    try:
        return [f"{folder}/{name}" for name in default_storage.listdir(folder)[1]]
    except FileNotFoundError:
        return []


def delete_orphan_files() -> list[str]:
    """Delete the files that no record names and that are over a day old. Return their names."""
    attached = attached_files()
    mentioned = mentioned_files()
    deleted = []
    for project in Project._base_manager.only("created"):
        try:
            orphans = _find_orphans(project, attached, mentioned)
        except FileNotFoundError:  # a user deleted something just now
            continue
        for name in orphans:
            default_storage.delete(name)
            logger.info("Removed %s, which no record names", name)
        deleted += orphans
    return deleted


def _find_orphans(project: Project, attached: set[str], mentioned: set[str]) -> list[str]:
    """Return a project's old orphans, or none if its folder may belong to another database."""
    folder = f"project-{project.pk}"
    present = set(list_project_files(project))
    expected = {name for name in attached if name.startswith(f"{folder}/")}
    orphans = present - expected - mentioned
    times = {name: default_storage.get_modified_time(name) for name in orphans}
    old = sorted(name for name, time in times.items() if time < timezone.now() - _MIN_ORPHAN_AGE)
    if not old:
        return []
    if expected - present or len(old) >= len(expected) or min(times.values()) < project.created:
        logger.warning("%s does not match the database, so nothing is removed from it", folder)
        return []
    # An earlier copy of the right database would know nothing of the latest files.
    latest_expected = max(map(default_storage.get_modified_time, expected))
    return [name for name in old if times[name] < latest_expected]
