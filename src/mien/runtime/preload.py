"""Imports that must finish before worker threads start.

An `import` statement waits for another thread that is importing the same module. A lookup in `sys.modules`
does not, and returns the partially initialized module. Libraries use such lookups in type checks.
"""

import sys
from importlib import import_module

# Each key imports its value on first use, on any thread, and also looks it up in `sys.modules`.
_DEFERRED_DEPENDENCIES = {"sklearn": "pandas"}


def preload_deferred_dependencies() -> None:
    """Import, on the calling thread, the deferred dependencies of the libraries that are loaded."""
    for library, dependency in _DEFERRED_DEPENDENCIES.items():
        if library in sys.modules:
            import_module(dependency)
