"""The assessment roll: its plan, its ledger of values, the office's rules, and amendments."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
