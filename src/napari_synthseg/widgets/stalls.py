"""What would hold the window although the work is on a thread: loading libraries, and collecting garbage."""

import ctypes
import gc
import os
import sys
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels
from vispy.visuals.line.dash_atlas import DashAtlas

from napari_synthseg.plugin.layers import phase_colormap
from napari_synthseg.volumes import PhaseKey
from napari_synthseg.widgets.layers import ROLE

_FULL = 2  # the oldest generation
_TURN = 0.0002  # seconds. Drawing gives up the GIL at every OpenGL call, and by default waits 5 ms to get it back.

_warming = threading.Lock()


def warm_up() -> None:
    """Do on the calling thread, once, what would otherwise hold the window when it is first needed."""
    with _warming:
        _open_torch_libraries()
        _rehearse_labels()


@cache
def _open_torch_libraries() -> None:
    """`import torch` holds the GIL while its libraries start up. A call through ctypes does not.

    On Windows torch loads them in this way itself. What fails here is left for the import to report.
    """
    if sys.platform != "win32" and (torch := find_spec("torch")) and torch.origin:
        for name, scope in ("libtorch_global_deps", os.RTLD_GLOBAL), ("libtorch", os.RTLD_LOCAL):
            for path in Path(torch.origin).with_name("lib").glob(f"{name}.*"):
                ctypes.CDLL(None).dlopen(os.fsencode(path), os.RTLD_NOW | scope)


@cache
def _rehearse_labels() -> None:
    """For its first labels layer napari imports pandas, reads its table of units and compiles its colouring.

    For its first brush, vispy draws a table of dashes.
    """
    DashAtlas()
    colormap = phase_colormap([PhaseKey("phase", "#ffffff")])
    Labels(np.zeros((2, 2), np.uint8), colormap=colormap, units=("um", "um"))
    colormap.map(np.zeros(2, np.uint8))


class _ShortPauses:
    """While any dock is open, full garbage collections pass over the libraries' million objects.

    These are frozen after each import, with all else that then exists. So that no scan stays in memory by that, all is
    thawed for the collection that napari makes when the user deletes a layer.
    """

    def __init__(self) -> None:
        self._docks: set[object] = set()
        self._modules = 0  # that were loaded at the last freeze
        self._thawing = False
        self._usual_turn = sys.getswitchinterval()

    def begin(self, dock: object, viewer: Any) -> None:
        if not self._docks:
            self._modules, self._thawing = 0, False
            sys.setswitchinterval(_TURN)
            gc.callbacks.append(self._on_collection)
        self._docks.add(dock)
        viewer.layers.events.removing.connect(self._before_removal)

    def end(self, dock: object) -> None:
        if self._docks == {dock}:
            sys.setswitchinterval(self._usual_turn)
            gc.callbacks.remove(self._on_collection)
            gc.unfreeze()
        self._docks.discard(dock)

    def _before_removal(self, event: Any) -> None:
        self._thawing = ROLE not in event.source[event.index].metadata

    def _on_collection(self, phase: str, collection: dict[str, int]) -> None:
        if phase != "start" or collection["generation"] != _FULL:
            return
        if self._thawing:
            gc.unfreeze()
            self._thawing, self._modules = False, 0
        elif self._modules != len(sys.modules):
            gc.freeze()
            self._modules = len(sys.modules)


SHORT_PAUSES = _ShortPauses()
