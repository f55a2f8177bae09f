"""Template tags that explain the statistics beside them."""

from django import template

from appraisal.glossary import GLOSSARY, Definition

register = template.Library()


@register.inclusion_tag("parts/meanings.html")
def explain(keys: str) -> dict[str, list[Definition]]:
    """Render the glossary's entries for space-separated keys."""
    return {"terms": [GLOSSARY[key] for key in keys.split()]}
