"""The template tag for addresses within a property class."""

from typing import Any

from django import template
from django.urls import reverse

register = template.Library()


@register.simple_tag(takes_context=True)
def class_url(context: Any, route: str, *args: object) -> str:
    """Like `{% url route project.pk ... %}`, but stay in the page's `current_class`, if any."""
    if property_class := context.get("current_class"):
        return str(property_class.url(route, *args))
    return reverse(route, args=[context["project"].pk, *args])
