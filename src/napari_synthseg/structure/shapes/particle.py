"""Particles: angular convex polyhedra, like grit."""

import numpy as np

from napari_synthseg.structure.compiled import Floats
from napari_synthseg.structure.hulls import HULLS, hulls
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.orientation import random_frames
from napari_synthseg.structure.scatter import scatter
from napari_synthseg.structure.solids import Bodies, single_pieces

TYPICAL_ASPECT = (1, 2)
TYPICAL_POINTS = (10, 24)


def paint(layer: Layer) -> None:
    def particles(count: int) -> Bodies:
        long = layer.aspects(count, TYPICAL_ASPECT)
        return polyhedra(layer, long, long ** layer.rng.random(count))

    scatter(layer, particles, solid=True)


def polyhedra(layer: Layer, long: Floats, middle: Floats) -> Bodies:
    """Hulls of the layer's thicknesses, stretched by these ratios along their long and middle directions."""
    phase, count = layer.phase, len(long)
    repository, thicknesses = hulls(phase.points or TYPICAL_POINTS, in_prism=phase.resize is not None)
    kinds = layer.rng.integers(HULLS, size=count)
    lengths = layer.boxes(np.stack([long, middle, np.ones(count)], axis=1) / thicknesses[kinds, None])
    return single_pieces(kinds, random_frames(phase, count, layer.rng), lengths, repository)
