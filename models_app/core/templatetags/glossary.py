"""Template tags that explain the statistics beside them."""

from django import template

from appraisal.glossary import GLOSSARY, Definition, ratio_terms
from appraisal.reports import ReportTable

register = template.Library()


@register.inclusion_tag("parts/meanings.html")
def explain(keys: str) -> dict[str, list[Definition]]:
    """Render the glossary's entries for space-separated keys."""
    return {"terms": [GLOSSARY[key] for key in keys.split()]}


@register.inclusion_tag("parts/meanings.html")
def explain_ratios(table: ReportTable) -> dict[str, list[Definition]]:
    """Render the glossary's entries for the ratio statistics that a table shows."""
    # The first heading may be the name of one of the office's own columns.
    first, *labels = [name for name, _ in table.columns]
    if first == "Statistic" and "What it measures" not in labels:
        labels += [row[0].text for row in table.rows]
    return {"terms": ratio_terms(labels)}
