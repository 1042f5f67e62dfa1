"""The Objects tab: choose some, go to one, and make a layer of them."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QModelIndex
from qtpy.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLineEdit, QPushButton, QWidget

from napari_synthseg.analysis.passes import slab_boxes
from napari_synthseg.errors import InputError
from napari_synthseg.plugin.layers import PHASES, phase_colormap
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Volume
from napari_synthseg.widgets.measure.layers import on_axes_of, placed_like, shaped_like
from napari_synthseg.widgets.measure.status import Status
from napari_synthseg.widgets.measure.table import FrameView

if TYPE_CHECKING:
    from napari_synthseg.analysis.measurements import Measurements

MARKER = "object in view"
_LOADED_VOXELS = 2**30  # a larger layer of chosen objects stays lazy, and so out of the 3D view


class ObjectsTab(QWidget):
    def __init__(self, viewer: Any, status: Status) -> None:
        super().__init__()
        self._viewer, self._status = viewer, status
        self._found: Measurements
        self._layer: Any = None
        self.phase, self.where, self.table = QComboBox(), QLineEdit(), FrameView()
        self.make, self.in_3d = QPushButton("Make a layer"), QCheckBox("Show in 3D")
        self.phase.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.where.setPlaceholderText("aspect > 3, angle_z < 20")
        self.table.setSortingEnabled(True)
        layout = QGridLayout(self)
        layout.addWidget(self.phase, 0, 0)
        layout.addWidget(self.where, 0, 1)
        layout.addWidget(self.table, 1, 0, 1, 2)
        layout.addWidget(self.in_3d, 2, 0)
        layout.addWidget(self.make, 2, 1)
        layout.setColumnStretch(0, 2)
        layout.setColumnStretch(1, 3)
        self.phase.activated.connect(self.choose)
        self.where.editingFinished.connect(self.choose)
        self.table.clicked.connect(self._go_to)
        self.table.activated.connect(self._go_to)
        self.make.clicked.connect(self._make_layer)

    def show_results(self, found: Measurements, layer: Any) -> None:
        self._found, self._layer = found, layer
        self.phase.clear()
        self.phase.addItems(["all phases", *found.specimen.names])
        self.where.clear()
        self.where.setToolTip(f"Conditions with commas between them, on: {', '.join(found.choose().columns[2:])}")
        self.in_3d.setEnabled(layer.ndim > 2)
        self.choose()

    def choose(self) -> bool:
        phase = self.phase.currentText() if self.phase.currentIndex() else None
        try:
            chosen = self._found.choose(phase, filter(str.strip, self.where.text().split(",")))
        except InputError as error:
            self._status.say(str(error))
            return False
        self.table.show_numbers(chosen.sort_values("voxels", ascending=False), self._found.specimen)
        self.make.setText(f"Make a layer of these {len(chosen):,}")
        self.make.setEnabled(len(chosen) > 0)
        self._status.say("Click a row to go to its object.")
        return True

    def _go_to(self, index: QModelIndex) -> None:
        from napari_synthseg.analysis.objects import voxel_of

        found, row = self._found, self.table.rows.frame.iloc[index.row()]

        def find() -> Job[tuple[np.ndarray, float]]:
            yield Progress("Finding the object")
            voxel = voxel_of(found.specimen, found.components, row)
            return np.add(voxel, found.corner), row["diameter"] / found.specimen.edge

        self._status.run(find, self._mark)

    def _mark(self, found: tuple[np.ndarray, float]) -> None:
        viewer, (voxel, diameter) = self._viewer, found
        point = on_axes_of(self._layer, voxel)
        if MARKER in viewer.layers:
            viewer.layers.remove(MARKER)
        style = {"face_color": "transparent", "border_color": "white", "border_width": 0.03, "size": 1.4 * diameter + 6}
        marker = viewer.add_points([point], name=MARKER, **style, **placed_like(self._layer, np.zeros(3)))
        world = marker.data_to_world(point)
        viewer.dims.set_point(range(-len(world), 0), world)
        viewer.scene.camera.center = [viewer.dims.point[axis] for axis in viewer.dims.displayed]

    def _make_layer(self) -> None:
        if self.choose():
            chosen = self._found.volume_of(self.table.rows.frame)
            self._status.run(lambda: _loaded(chosen), self._add_layer)

    def _add_layer(self, chosen: Volume) -> None:
        name = ", ".join(filter(None, [self.phase.currentText(), self.where.text().strip()]))
        self._viewer.add_labels(
            shaped_like(self._layer, chosen.data),
            name=name,
            colormap=phase_colormap(chosen.phases),
            metadata={PHASES: chosen.phases},
            **placed_like(self._layer, self._found.corner),
        )
        if self.in_3d.isChecked() and self.in_3d.isEnabled():
            if not isinstance(chosen.data, np.ndarray):
                self._status.say("The layer is too large for the 3D view. Measure a region to see that in 3D.")
                return
            for layer in self._viewer.layers[:-1]:  # solid labels and greys would hide what lies inside them
                layer.visible = False
            self._viewer.dims.ndisplay = 3
            self._viewer.reset_view()


def _loaded(volume: Volume) -> Job[Volume]:
    if np.prod(volume.shape) > _LOADED_VOXELS:
        return volume
    voxels = np.empty(volume.shape, np.uint8)
    for box in slab_boxes(volume.shape):
        voxels[box] = volume.read(box)
        yield Progress("Drawing the objects", box[0].stop, len(voxels))
    return replace(volume, data=voxels)
