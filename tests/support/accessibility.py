"""Check a page for WCAG violations, with axe-core, and for content that is too wide."""

import os
from functools import cache
from pathlib import Path

import pytest

_AUDIT = """async () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  const overflowing = [document.documentElement, ...document.querySelectorAll(".card")].filter(
    (box) => box.scrollWidth > box.clientWidth + 1);
  // A table's later rows are like its first, and a drawing is described as a whole.
  const redundant = "tbody > tr:nth-child(n + 13), .main-svg[aria-hidden]";
  document.querySelectorAll(redundant).forEach((node) => node.remove());
  const { violations } = await axe.run({
    runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"],
    resultTypes: ["violations"],
    preload: false,
  });
  return [
    ...violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
    ...overflowing.map((box) => `too wide: ${box.cloneNode().outerHTML}`),
  ];
}"""


@cache
def axe_source():
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "appraisal-ci"
    script = folder / "axe/node_modules/axe-core/axe.min.js"
    if not script.exists():
        pytest.skip("axe-core is not installed; .ci/run fetches it")
    return script.read_text("utf-8")


def find_accessibility_problems(page):
    """Return what breaks WCAG 2.1 AA, once all has loaded and every disclosure is open."""
    pending = '.chart:not([aria-description]), [hx-trigger^="load"]:not(:has(section))'
    page.locator(pending).first.wait_for(state="detached")
    page.evaluate(axe_source())
    return page.evaluate(_AUDIT)
