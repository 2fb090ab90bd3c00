"""scikit-learn estimators for feature selection, dimensionality reduction, classification and fusion."""

import lazy_loader

# The names in __init__.pyi are imported on first use, because the default recipe needs no scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
