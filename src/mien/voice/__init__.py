"""Voice descriptors as pure functions of a mono signal and its sample rate: `mien.voice.eac(signal, rate)`.

Signals are resampled internally, so a descriptor has the same meaning at any input rate. Integer samples
are scaled to [-1, 1). Frame `i` starts at `i * hop` and lies entirely inside the signal; a signal shorter
than one window is zero-padded to one frame. A signal that is not one-dimensional, real and finite raises
`mien.errors.UsageError`.
"""

import lazy_loader

# The names in __init__.pyi are imported on first use: they need Numba, which the default model does not.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
