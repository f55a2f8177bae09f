"""Files for a CAMA system: a roll's values, and its models as rate tables, SQL or formulas."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
