"""Template tags for permissions and for detecting edit conflicts."""

import re
from typing import Any

from django import template
from django.utils.html import format_html, json_script

from models_app.access.permissions import DENIAL_MESSAGES, get_access, job_permission
from models_app.access.rules import ROUTE_RULES, route_paths
from models_app.core.audit_context import get_audit_context

register = template.Library()


@register.simple_tag(takes_context=True)
def edit_version(context: Any) -> str:
    """Render the hidden field with which `record_event` detects that a form is out of date."""
    audit = get_audit_context()
    edit = audit.last_seen_edit  # set if this page is the answer to a form that had the field
    if edit is None:
        edit = get_access(context["request"]).last_edit
    return format_html('<input type="hidden" name="as_of" value="{}-{}">', edit, audit.page_token)


@register.simple_tag(takes_context=True)
def forbidden_routes(context: Any) -> str:
    """Render as JSON the project's POSTs that the user may not make, for locks.js to disable."""
    permissions = get_access(context["request"]).permissions
    job = context.get("job")
    forbidden = []
    for name, path in route_paths().items():
        rule = ROUTE_RULES.get(name)
        if rule and rule.post and path.startswith("/projects/<"):
            required = job_permission(job.kind) if job and rule.job_action else rule.post
            if required not in permissions:
                in_any_class = path.replace(">/", ">/(?:classes/[0-9]+/)?", 1)
                pattern = re.sub("<[^>]+>", "[^/]+", in_any_class)
                reason = DENIAL_MESSAGES[required]
                forbidden.append({"path": pattern, "changing": rule.saving_fields, "why": reason})
    return json_script(forbidden, "locks")
