"""napari with the dock open, for `synthseg gui`."""

from pathlib import Path

import napari
from qtpy.QtCore import QTimer

from napari_synthseg.plugin.reader import read_layers
from napari_synthseg.plugin.sample import composite_3d
from napari_synthseg.widgets.layers import add_layer_data
from napari_synthseg.workflow.project import INDEX, find_scan

_SIZE = (1500, 860)  # pixels; at its default size, the window leaves the scan little room beside the dock


def launch(path: Path | None) -> None:
    """Files are read before the window opens, so that a fault in them is one line in the terminal."""
    project = None
    if path and (path.name == INDEX or (path / INDEX).is_file()):
        project = path if path.is_dir() else path.parent
        find_scan(project)
    layers = [] if project else read_layers(str(path)) if path else composite_3d()
    viewer = napari.Viewer()
    for layer in layers:
        add_layer_data(viewer, layer, path)
    _, dock = viewer.window.add_plugin_dock_widget("napari-synthseg", "Segment")
    room, (*_, width, height) = dock.screen().availableSize(), viewer.window.geometry()
    viewer.window.resize(max(width, min(room.width(), _SIZE[0])), max(height, min(room.height() - 40, _SIZE[1])))
    QTimer.singleShot(100, viewer.reset_view)  # once the dock has taken its share of the window
    if project:
        dock.opening.open_project(project)
    napari.run()
