"""Which stored files the records need, and the removal of those that crashed jobs left."""

import datetime as dt
import logging
import re
from collections.abc import Iterator
from typing import Any

from django.apps import apps as installed
from django.apps.registry import Apps
from django.core.files.storage import default_storage
from django.db import models
from django.db.models.functions import Cast
from django.utils import timezone

from models_app.core.models.project import Project

_TRANSIENT = {"models_app.piece", "sessions.session"}
_IN_A_PROJECT = re.compile(r"project-\d+/\w[^/\\]*")
_LEFT_FOR = dt.timedelta(days=1)
logger = logging.getLogger(__name__)


def lasting_models(apps: Apps = installed) -> list[type[models.Model]]:
    """One for each table, many-to-many ones too, but for sessions and parts of running jobs."""
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.label_lower not in _TRANSIENT and not model._meta.proxy
    ]


def _columns(apps: Apps, kind: type) -> Iterator[tuple[models.QuerySet[Any], str]]:
    for model in lasting_models(apps):
        for field in model._meta.local_concrete_fields:
            if isinstance(field, kind):
                yield model._base_manager.order_by(), field.name


def attached_files(apps: Apps = installed) -> set[str]:
    """Those in file fields. Each must exist."""
    return {
        name
        for rows, column in _columns(apps, models.FileField)
        for name in rows.values_list(column, flat=True)
        if name
    }


def mentioned_files(apps: Apps = installed) -> set[str]:
    """Those named inside JSON, such as a revaluation's uploads. They may have gone since."""
    names: set[str] = set()
    for rows, column in _columns(apps, models.JSONField):
        as_text = rows.alias(as_text=Cast(column, models.TextField()))
        for data in as_text.filter(as_text__contains="project-").values_list(column, flat=True):
            names.update(filter(_IN_A_PROJECT.fullmatch, _texts_in(data)))
    return names


def _texts_in(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for part in [*data, *data.values()] if isinstance(data, dict) else data:
            yield from _texts_in(part)


def sweep() -> list[str]:
    """Remove the files that no record names and that are over a day old. Returns their names."""
    attached, mentioned, removed = attached_files(), mentioned_files(), []
    for pk, created in Project._base_manager.values_list("pk", "created"):
        try:
            strays = _strays(f"project-{pk}", created, attached, mentioned)
        except FileNotFoundError:  # it has no folder yet, or something was discarded just now
            continue
        for name in strays:
            default_storage.delete(name)
            logger.info("Removed %s, which no record names", name)
        removed += strays
    return removed


def _strays(
    folder: str, created: dt.datetime, attached: set[str], mentioned: set[str]
) -> list[str]:
    """None, unless the database shows itself to be the one that these files belong to."""
    present = {f"{folder}/{name}" for name in default_storage.listdir(folder)[1]}
    own = {name for name in attached if name.startswith(f"{folder}/")}
    strays = {name: default_storage.get_modified_time(name) for name in present - own - mentioned}
    old = sorted(name for name, written in strays.items() if written < timezone.now() - _LEFT_FOR)
    if not old:
        return []
    if own - present or len(old) >= len(own) or min(strays.values()) < created:
        logger.warning("%s does not match the database, so nothing is removed from it", folder)
        return []
    # An earlier copy of the right database knows nothing of the latest files.
    latest = max(map(default_storage.get_modified_time, own))
    return [name for name in old if strays[name] < latest]
