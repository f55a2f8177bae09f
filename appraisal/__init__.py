"""Mass appraisal as a library: tables in, results out.

__init__.pyi lists the names that users' programs may rely on. Each package has such a list too,
which is all that the application may import from it. A name is loaded on first use, so that a
command starts with only the modules that it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
