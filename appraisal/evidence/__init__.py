"""The evidence for one parcel's value: line items, comparable sales and equity comparables."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
