"""Volumes as napari layers, and back. A volume of one slice is a 2D layer."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from napari.utils.colormaps import DirectLabelColormap

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import PhaseKey, Volume, units
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.survey import read_slice, survey_slices

type LayerData = tuple[Any, dict[str, Any], str]

PHASES = "phases"  # in a layer's metadata: the PhaseKey of labels 1..K
SEPARATE_SLICES = "separate_slices"
_FIRST_SLICE = "first_slice"  # the thickness and offset along z, for which a 2D layer has no axis
_EDITABLE_BYTES = 2**30


def layer_data(volume: Volume, name: str) -> LayerData:
    """A Labels layer if the volume has phases, and otherwise an Image, as `napari.layers.Layer.create` takes them.

    Images stay on disk. Labels of up to 1 GiB are loaded, so that they can be painted.
    """
    flat = volume.shape[0] == 1
    editable = volume.phases and math.prod(volume.shape) * volume.data.dtype.itemsize <= _EDITABLE_BYTES
    data = read_slice(volume, 0) if flat else volume.read() if editable else volume.data
    options = {"name": name, **placement(volume), "metadata": {SEPARATE_SLICES: volume.separate_slices}}
    if flat:
        options["metadata"][_FIRST_SLICE] = (volume.voxel_size[0] if volume.voxel_size else None, volume.offset[0])
    if not volume.phases:
        return data, {**options, "rgb": False, "contrast_limits": _contrast_limits(volume)}, "image"
    labels = phase_options(volume.phases)
    return data, {**options, **labels, "metadata": options["metadata"] | labels["metadata"]}, "labels"


def phase_options(phases: Sequence[PhaseKey]) -> dict[str, Any]:
    """The keywords that give a labels layer the names and colours of its phases."""
    names = {"index": range(len(phases) + 1), "phase": ["", *(phase.name for phase in phases)]}
    return {"colormap": phase_colormap(phases), "features": names, "metadata": {PHASES: tuple(phases)}}


def placement(volume: Volume) -> dict[str, Any]:
    """The keywords that put a layer where the volume lies, in µm if its voxel size is known."""
    axes = 2 if volume.shape[0] == 1 else 3
    scale = (volume.voxel_size or (1.0, 1.0, 1.0))[-axes:]
    return {
        "scale": scale,
        "translate": tuple(np.multiply(volume.offset[-axes:], scale).tolist()),
        "units": ("um" if volume.voxel_size else "pixel",) * axes,
        "axis_labels": ("z", "y", "x")[-axes:],
    }


def phase_colormap(phases: Sequence[PhaseKey]) -> DirectLabelColormap:
    """Each phase in its colour and 0 transparent. A label that is no phase shows in grey."""
    colours: Any = {None: "grey", 0: "transparent"} | {label: phase.colour for label, phase in enumerate(phases, 1)}
    return DirectLabelColormap(color_dict=colours)


def volume_of(layer: Any) -> Volume:
    """An Image or Labels layer at full resolution. The voxels are shared with the layer, not copied."""
    state = {key: getattr(layer, key) for key in ("name", "scale", "translate", "units", "metadata", "multiscale")}
    return volume_from(layer.data, {**state, "rgb": getattr(layer, "rgb", False)})


def volume_from(data: Any, state: Mapping[str, Any]) -> Volume:
    """The same as `volume_of`, from the data and attributes that napari hands to a writer."""
    source = f"The layer {state['name']!r}"
    if state.get("rgb"):
        raise InputError(f"{source} is a colour image. Open its file with SynthSeg's reader, or convert it to greys.")
    data = data[0] if state["multiscale"] else data
    if not isinstance(data, np.ndarray | LazyArray) or data.ndim > 3:
        data = LazyArray.of_array(source, data)
    elif data.ndim == 2:
        data = np.asarray(data)[None]

    scale, translate = state["scale"][-3:], state["translate"][-3:]
    sides = [units.micrometres(abs(step), str(unit)) for step, unit in zip(scale, state["units"][-3:], strict=True)]
    offset = [round(shift / step) for shift, step in zip(translate, scale, strict=True)]
    if len(scale) == 2:
        thickness, z = state["metadata"].get(_FIRST_SLICE, (None, 0))
        sides, offset = [thickness or sides[-1], *sides], [z, *offset]
    phases = tuple(phase for phase in state["metadata"].get(PHASES, ()) if isinstance(phase, PhaseKey))
    separate = bool(state["metadata"].get(SEPARATE_SLICES))
    return Volume(data, units.voxel_size(sides), phases, (offset[0], offset[1], offset[2]), separate)


def _contrast_limits(volume: Volume) -> tuple[float, float]:
    """From a few slices, and blind to hot voxels. napari would show a lazy float volume from 0 to 1."""
    step = math.ceil(max(volume.shape[1:]) / 512)
    greys = np.stack([read_slice(volume, z)[::step, ::step] for z in survey_slices(volume.shape, 5)]).astype(float)
    greys = greys[np.isfinite(greys)]
    for clipped in (0.0005, 0) if greys.size else ():
        low, high = np.quantile(greys, [clipped, 1 - clipped]).tolist()
        if low < high:
            return low, high
    level = float(greys[0]) if greys.size else 0.0
    return level, level + max(1.0, abs(level))
