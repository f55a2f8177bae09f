"""Template tags for roles, and for forms that two people may have open."""

import re
from typing import Any

from django import template
from django.utils.html import format_html, json_script

from models_app.access.rights import WHO_MAY, right_to_start, visit_of
from models_app.access.routes import routes
from models_app.access.rules import RULES
from models_app.core.models.audit_event import origin

register = template.Library()


@register.simple_tag(takes_context=True)
def as_of(context: Any) -> str:
    """For a form whose change must be refused if the page has gone stale."""
    source = origin()
    seen = visit_of(context["request"]).last_edit if source.seen is None else source.seen
    return format_html('<input type="hidden" name="as_of" value="{}-{}">', seen, source.page)


@register.simple_tag(takes_context=True)
def locks(context: Any) -> str:
    """The project's POSTs that the gate would refuse. locks.js disables their controls."""
    rights, job, refused = visit_of(context["request"]).rights, context.get("job"), []
    for name, path in routes().items():
        if path.startswith("/projects/<") and (rule := RULES.get(name)) and rule.post:
            needed = right_to_start(job.kind) if job and rule.on_job else rule.post
            if needed not in rights:
                pattern = re.sub("<[^>]+>", "[^/]+", path)
                refused.append({"path": pattern, "changing": rule.changing, "why": WHO_MAY[needed]})
    return json_script(refused, "locks")
