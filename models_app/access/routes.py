"""The application's routes, as the URL configuration has them."""

from collections.abc import Iterator
from functools import cache

from django.urls import URLResolver, get_resolver


@cache
def routes() -> dict[str, str]:
    """Each one's name, and its path with placeholders."""
    return dict(_below(get_resolver(), "", "/"))


def _below(resolver: URLResolver, namespace: str, prefix: str) -> Iterator[tuple[str, str]]:
    for each in resolver.url_patterns:
        path = prefix + str(each.pattern)
        if isinstance(each, URLResolver):
            yield from _below(each, f"{each.namespace}:" if each.namespace else namespace, path)
        else:
            yield f"{namespace}{each.name or path}", path
