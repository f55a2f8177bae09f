"""From raw files to a draft roll, with every suggestion accepted.

`draft_roll` runs the steps in order: `files`, `screening`, `class_sales`, `class_models` and
`approach_choice`. The command and the browser call the same ones.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
