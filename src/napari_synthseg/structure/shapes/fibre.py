"""Fibres: cylinders, short or continuous."""

import numpy as np

from napari_synthseg.structure.compiled import Floats
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.orientation import axes_of, random_frames
from napari_synthseg.structure.packing import pack_apart
from napari_synthseg.structure.scatter import place, scatter
from napari_synthseg.structure.solids import CYLINDER, Bodies, single_pieces

TYPICAL_ASPECT = (6, 16)
CROWDED = 0.15  # above this fraction, fibres along an axis have no room to tilt
DENSEST = 0.8


def paint(layer: Layer) -> None:
    named = axes_of(layer.phase)
    if len(named) == 1 and layer.share > CROWDED and layer.phase.hard_core is not False:
        _paint_parallel(layer, named[0])
    scatter(layer, lambda count: _loose(layer, count), solid=True)


def _endless(layer: Layer) -> float:
    """A length that no volume shows both ends of."""
    return 2 * float(np.linalg.norm(layer.canvas.extent)) + 4 * layer.size[1]


def _lengths(layer: Layer, diameters: Floats) -> Floats:
    phase, count = layer.phase, len(diameters)
    if phase.length:
        lengths = layer.rng.uniform(*phase.length, count)
    elif phase.aspect is None and len(axes_of(phase)) == 1:
        lengths = np.full(count, np.inf)
    else:
        lengths = diameters * layer.aspects(count, TYPICAL_ASPECT)
    return np.clip(lengths, layer.canvas.spacing.min(), _endless(layer))


def _loose(layer: Layer, count: int) -> Bodies:
    diameters = layer.sizes(count)
    lengths = np.stack([_lengths(layer, diameters), diameters, diameters], axis=1)
    return single_pieces(CYLINDER, random_frames(layer.phase, count, layer.rng), lengths)


def _paint_parallel(layer: Layer, axis: int) -> None:
    across = [other for other in range(3) if other != axis]
    centres, diameters = pack_apart(layer, across, DENSEST)
    frames = np.broadcast_to(np.eye(3)[:, [axis, *across]], (len(centres), 3, 3))
    lengths = np.stack([np.full(len(centres), _endless(layer)), diameters, diameters], axis=1)
    place(layer, single_pieces(CYLINDER, frames, lengths), centres)
