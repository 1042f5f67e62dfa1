"""Segment X-ray CT of materials from a few clicks a phase.

The names here load on first use, so that napari's start and `synthseg --help` do not wait for torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
