"""Property classes: the named sets of parcels and sales that are each valued in one way."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
