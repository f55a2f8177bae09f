from tests.support.browser import BrowserUser as Appraiser  # isort: skip  # BRIDGE
from tests.support.browser import PASSWORD  # isort: skip  # BRIDGE
from tests.support.browser import parse_amount as amount  # isort: skip  # BRIDGE
from tests.support.browser import launch_chromium as chromium  # isort: skip  # BRIDGE

__all__ = ["PASSWORD", "Appraiser", "amount", "chromium"]  # BRIDGE
