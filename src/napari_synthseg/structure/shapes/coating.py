"""Coatings: a blob that lies on another phase, like binder on particles or clay on sand."""

import numpy as np

from napari_synthseg.structure.distance import distance_to
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.level import paint_lowest
from napari_synthseg.structure.noise import smooth_noise

PATCH_WIDTH = 2.0  # the sigma of its patches, in thicknesses
MOST_THICKNESSES = 4  # beyond which the fraction is made up in lumps


def paint(layer: Layer) -> None:
    """Without a fraction the coat is whole. One too small for that makes it patchy, and one too large, thicker."""
    canvas = layer.canvas
    reach = layer.size[1] * (1 if layer.phase.fraction is None else MOST_THICKNESSES)
    distance = distance_to(canvas.labels == layer.host, canvas.spacing, reach)
    depth = distance.clip(max=1.01 * reach)
    depth /= layer.thickness_field(PATCH_WIDTH * layer.mean_size)
    if layer.phase.fraction is None:
        layer.missing = int(np.count_nonzero((depth <= 1) & (canvas.labels == 0)))
        paint_lowest(layer, depth)
        return
    patches = smooth_noise(depth.shape, PATCH_WIDTH * layer.mean_size / canvas.spacing, layer.rng)
    paint_lowest(layer, np.where(depth <= 1, 0.1 * patches + 0.05 * depth, depth + 0.02 * patches))
