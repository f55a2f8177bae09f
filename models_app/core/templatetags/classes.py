"""The template tags for addresses within a property class, and for switching classes."""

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


@register.inclusion_tag("parts/class_switcher.html", takes_context=True)
def class_switcher(context: Any) -> dict[str, Any]:
    """Link to this page in each class, or to its step if the page is about one run or column."""
    current, match = context["current_class"], context["request"].resolver_match
    route = match.url_name
    if route == "column" or match.kwargs.keys() - {"project_id", "class_id"}:
        route = "screening" if context["step"] == "data" else context["step"]
    # A pooled class has ratios and values of its own, but its partner's sample and models.
    lists_pooled = context["step"] not in ("data", "explore", "models")
    classes = [
        (other, other.url(route))
        for other in current.project_classes
        if lists_pooled or other == current or other.modeled_in == other
    ]
    return {"classes": classes, "current": current, "lists_pooled": lists_pooled}
