"""Estimate the emotion that a voice and a face express."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi are imported on first use, so that `import mien` and `mien --help` stay fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
