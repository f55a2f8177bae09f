"""Reports. Their content is plain data, which pages, the terminal, HTML and workbooks all show."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
