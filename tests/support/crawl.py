"""Follow every link in a project, and collect the text that a user would read."""

import json
import re
from collections import Counter
from html.parser import HTMLParser
from urllib.parse import parse_qs, urljoin, urlsplit

_UNREAD_TAGS = {"pre", "code", "textarea", "style", "script"}  # what is typed, or never shown
_VISITS_PER_KIND = 6  # of pages that differ only in their numbers or their parameters' values


class Page(HTMLParser):
    """A page's links, tags, text and charts' text."""

    def __init__(self, html):
        super().__init__()
        self.links, self.tags, self.texts, self.chart_texts = [], set(), [], []
        self._unread = None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.tags.add(tag)
        self.links += filter(None, [attributes.get("hx-get")])
        if tag == "a":
            self.links += filter(None, [attributes.get("href")])
        self.texts += filter(None, [attributes.get("aria-label")])
        if tag in _UNREAD_TAGS and not self._unread:
            self._unread = tag

    def handle_endtag(self, tag):
        if tag == self._unread:
            self._unread = None

    def handle_data(self, data):
        if self._unread == "script" and data.startswith('{"data"'):
            self.chart_texts += set(_strings(json.loads(data)))
        elif not self._unread and data.strip():
            self.texts.append(" ".join(data.split()))


def _strings(data):
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _strings(item)


def crawl(office, *more_paths):
    """Return the project's pages by their URLs. Raises an error if any link is broken."""
    queue = [office.url, *(office.url + path for path in more_paths)]
    seen, visits, pages = set(queue), Counter(), {}
    for url in queue:
        parts = urlsplit(url)
        kind = re.sub(r"\d+", "", parts.path), *sorted(parse_qs(parts.query))
        visits[kind] += 1
        if visits[kind] > (_VISITS_PER_KIND if len(kind) < 3 else 1):
            continue
        if parts.path.endswith("/packets/"):  # the page of one packet, for every parcel
            continue
        response = office.client.get(url, follow=True)
        assert response.status_code < 400, url
        if not response.get("Content-Type", "").startswith("text/html"):
            response.getvalue()  # a download is closed once it is read
            continue
        pages[url] = Page(response.getvalue().decode())
        for link in pages[url].links:
            target = urljoin(url, link).partition("#")[0]
            if target.startswith(office.url) and target not in seen:
                seen.add(target)
                queue.append(target)
    return pages


def texts_with_names(pages, names):
    """Return each URL and text that has one of the names, unless that is beside its label."""
    pattern = re.compile(rf"(?<!\w)(?<! \()({'|'.join(map(re.escape, names))})(?!\w)")
    return [
        (url, text)
        for url, page in pages.items()
        for text in page.texts + page.chart_texts
        if pattern.search(text)
    ]
