import os
import subprocess
import sys

import napari
import numpy as np
import pytest
import tifffile
from npe2 import PluginManifest

from napari_synthseg.cli import gui
from napari_synthseg.errors import InputError

OPEN_THE_DOCKS = """
import sys
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
application, viewer = QApplication([]), ViewerModel()
before = set(sys.modules)
from napari_synthseg.widgets.compare_dock import CompareDock
from napari_synthseg.widgets.dock import SegmentDock
docks = SegmentDock(viewer), CompareDock(viewer)
print(sorted({"torch", "numba"} & (set(sys.modules) - before)))
"""


def test_the_docks_open_without_torch_or_numba():
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    assert subprocess.check_output([sys.executable, "-c", OPEN_THE_DOCKS], env=environment, text=True).strip() == "[]"


def test_the_menus_are_ones_that_napari_has():
    from napari._app_model.constants import MenuId

    menus = PluginManifest.from_distribution("napari-synthseg").contributions.menus
    assert {"napari/layers/segment", "napari/layers/measure"} <= set(menus) <= set(MenuId.contributables())


def test_gui_says_what_is_missing(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match="no display"):
        gui.gui()
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(gui, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"napari-synthseg\[qt\]"):
        gui.gui()


def test_gui_opens_a_scan_in_the_dock(window, monkeypatch, tmp_path):
    monkeypatch.setattr(napari, "Viewer", lambda: window)
    monkeypatch.setattr(napari, "run", lambda: None)
    with pytest.raises(InputError, match="no file"):
        gui.gui(tmp_path / "scan.tif")
    tifffile.imwrite(tmp_path / "scan.tif", np.random.default_rng(0).random((9, 20, 20), np.float32))
    gui.gui(tmp_path / "scan.tif")
    _, dock = window.window.add_plugin_dock_widget("napari-synthseg", "Segment")
    assert dock.session.volume().shape == (9, 20, 20) and "click" in dock.advice.text()
    dock.shut_down()
