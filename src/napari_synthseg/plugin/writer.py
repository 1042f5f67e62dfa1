"""File > Save Selected Layers."""

from dataclasses import replace
from typing import Any

import napari
import numpy as np
from napari.layers import Image

from napari_synthseg.plugin.layers import volume_from
from napari_synthseg.progress import finish
from napari_synthseg.volumes import Volume, check_output, write_volume


def write_image(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    return _save(path, volume_from(data, state))


def write_labels(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    volume = volume_from(data, state)
    labels = volume.data
    if isinstance(labels, np.ndarray) and labels.min() >= 0:  # napari makes them wider than they need be
        volume = replace(volume, data=labels.astype(np.min_scalar_type(labels.max()), copy=False))
    return _save(path, volume)


def _save(path: str, volume: Volume) -> list[str]:
    viewer = napari.current_viewer()
    scans = [layer.source.path for layer in (viewer.layers if viewer else ()) if isinstance(layer, Image)]
    check_output(path, filter(None, scans))
    finish(write_volume(path, volume))
    return [path]
