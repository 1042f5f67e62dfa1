"""Spheres: gas pores, beads and powders."""

import numpy as np

from napari_synthseg.structure.compiled import Floats
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.orientation import random_frames
from napari_synthseg.structure.packing import pack_apart
from napari_synthseg.structure.scatter import scatter
from napari_synthseg.structure.solids import BALL, Bodies, single_pieces
from napari_synthseg.structure.stamping import place

CROWDED = 0.3  # dropping spheres one by one jams soon after this fraction


def paint(layer: Layer) -> None:
    def spheres(diameters: Floats) -> Bodies:
        count = len(diameters)
        lengths = np.stack([diameters * layer.aspects(count, (1, 1)), diameters, diameters], axis=1)
        return single_pieces(BALL, random_frames(layer.phase, count, layer.rng), lengths)

    if layer.share > CROWDED and layer.phase.hard_core is not False and layer.phase.aspect is None:
        centres, diameters = pack_apart(layer, layer.share, [0, 1, 2])
        place(layer, spheres(diameters), centres)
    scatter(layer, lambda count: spheres(layer.sizes(count)), solid=True)
