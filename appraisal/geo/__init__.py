"""Geometry for parcels: coordinates, nearest-neighbor search and market areas."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
