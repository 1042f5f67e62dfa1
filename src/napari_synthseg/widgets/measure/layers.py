"""Choosing a layer to measure, and laying results over it."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.transforms import CompositeAffine
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox

from napari_synthseg.plugin.layers import volume_of
from napari_synthseg.volumes import Volume


class LayerChoice(QComboBox):
    """The viewer's layers of one type. With `nothing`, that is the first entry."""

    changed = Signal()

    def __init__(self, viewer: Any, kind: type[Layer], nothing: str = "") -> None:
        super().__init__()
        self._viewer, self._kind, self._nothing = viewer, kind, nothing
        self._layers: list[Any] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.currentIndexChanged.connect(self.changed)
        for event in "inserted", "removed", "renamed":
            getattr(viewer.layers.events, event).connect(self._refill)
        self._refill()

    @property
    def layer(self) -> Any:
        return self._layers[self.currentIndex()] if self._layers else None

    def choose(self, layer: Any) -> None:
        if layer in self._layers:
            self.setCurrentIndex(self._layers.index(layer))

    def _refill(self) -> None:
        before = self.layer
        self.blockSignals(True)
        self._layers = [None] * bool(self._nothing) + [
            one for one in self._viewer.layers if isinstance(one, self._kind)
        ]
        self.clear()
        self.addItems([self._nothing if layer is None else layer.name for layer in self._layers])
        self.choose(before)
        self.blockSignals(False)
        if self.layer != before:
            self.changed.emit()


def optional_volume(layer: Any) -> Volume | None:
    return None if layer is None else volume_of(layer)


def snapshot(volume: Volume) -> Volume:
    """Results read their labels again later, so they must not change under a brush."""
    return replace(volume, data=volume.data.copy()) if isinstance(volume.data, np.ndarray) else volume


def on_axes_of(layer: Any, values: Any) -> list[Any]:
    """Values for (z, y, x), cut down or led by zeros to suit a layer's axes."""
    return [*[0] * (layer.ndim - 3), *values][-layer.ndim :]


def placed_like(layer: Any, corner: np.ndarray) -> dict[str, Any]:
    """The keywords that put a new layer's first voxel on a voxel (z, y, x) of another."""
    pose = {key: getattr(layer, key) for key in ("scale", "translate", "rotate", "shear")}
    translate = CompositeAffine(**pose, ndim=layer.ndim)(on_axes_of(layer, corner))
    frame = {"affine": layer.affine.affine_matrix, "units": layer.units, "axis_labels": layer.axis_labels}
    return {**pose, **frame, "translate": translate}


def shaped_like(layer: Any, voxels: Any) -> Any:
    """Voxels on (z, y, x) with as many axes as a layer has."""
    if layer.ndim == 3:
        return voxels
    return voxels[0] if layer.ndim == 2 else np.asarray(voxels)[(np.newaxis,) * (layer.ndim - 3)]
