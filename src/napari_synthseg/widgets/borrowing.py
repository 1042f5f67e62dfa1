"""Labels layers of the user's own that training draws on, to and from a project."""

from dataclasses import replace
from typing import Any

from napari_synthseg.errors import InputError
from napari_synthseg.plugin.layers import PHASES, LayerData, layer_data
from napari_synthseg.volumes import PhaseKey
from napari_synthseg.widgets.layers import snapshot_of, voxels_of
from napari_synthseg.widgets.view import shape_of
from napari_synthseg.workflow.paint import Paint
from napari_synthseg.workflow.project import Borrowed, Use


def check_lender(use: Use, layer: Any, scan: Any) -> None:
    if layer.ndim > 3:
        raise InputError(f"{layer.name!r} has {layer.ndim} axes. Choose the labels of one image or volume.")
    if use == "labels" and shape_of(layer) != shape_of(scan):
        raise InputError(f"{layer.name!r} has the shape {shape_of(layer)}, but the scan has {shape_of(scan)}.")


class Loan:
    """A layer in use. Its snapshot is the same object until it is painted on, so that unsaved changes show."""

    def __init__(self, layer: Any) -> None:
        self.layer = layer
        self._state, self._labels = self._present_state(), snapshot_of(layer)

    def snapshot(self) -> Borrowed:
        state, labels = self._present_state(), snapshot_of(self.layer)
        described = (labels.voxel_size, labels.phases) == (self._labels.voxel_size, self._labels.phases)
        if not described or any(new is not old for new, old in zip(state, self._state, strict=True)):
            self._state, self._labels = state, labels
        return Borrowed(self.layer.name, self._labels)

    def _present_state(self) -> tuple[object, object]:
        """Undo sends no event, and the voxels may be too many to compare, so the last stroke stands for them."""
        voxels, strokes = voxels_of(self.layer), getattr(self.layer, "_undo_history", ())
        return voxels.snapshot() if isinstance(voxels, Paint) else voxels, strokes[-1] if strokes else None


def lender_data(borrowed: Borrowed) -> LayerData:
    """A labels layer even if its values have no names. It is hidden, or it would cover the scan."""
    name, labels = borrowed
    data, options, kind = layer_data(replace(labels, phases=labels.phases or (PhaseKey(name, "#808080"),)), name)
    if not labels.phases:
        del options["colormap"], options["features"], options["metadata"][PHASES]
    return data, options | {"visible": False}, kind
