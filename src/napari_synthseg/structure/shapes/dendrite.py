"""Dendrites: concave objects, either a trunk with arms and twigs or the cave-ridden alpha shapes of Tsamos et al."""

import numpy as np

from napari_synthseg.structure.alpha_shapes import ALPHA_SHAPES, SIDE_PER_THICKNESS, alpha_shapes
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.orientation import frames_along, normalised, random_frames
from napari_synthseg.structure.scatter import scatter
from napari_synthseg.structure.solids import BALL, Bodies, single_pieces

TYPICAL_ASPECT = (4, 8)
ARMS, TWIGS = 6, 6


def paint(layer: Layer) -> None:
    draw = _caves if layer.phase.variant == "alpha-shape" else _branched
    scatter(layer, lambda count: draw(layer, count), solid=False)


def _caves(layer: Layer, count: int) -> Bodies:
    lengths = layer.boxes(np.full((count, 3), SIDE_PER_THICKNESS))
    frames = random_frames(layer.phase, count, layer.rng)
    return single_pieces(layer.rng.integers(ALPHA_SHAPES, size=count), frames, lengths, alpha_shapes())


def _branched(layer: Layer, count: int) -> Bodies:
    rng, pieces = layer.rng, 1 + ARMS + TWIGS
    thickness = layer.sizes(count)
    offsets, axes = np.zeros((count, pieces, 3)), np.zeros((count, pieces, 3, 3))
    trunk = thickness * layer.aspects(count, TYPICAL_ASPECT)
    lengths = np.stack([trunk, 1.3 * thickness, thickness], axis=1)
    axes[:, 0] = random_frames(layer.phase, count, rng) * lengths[:, None] / 2
    for piece in range(1, pieces):
        parent = 0 if piece <= ARMS else piece - ARMS
        stem = axes[:, parent, :, 0]
        along = normalised(stem)
        direction = (
            normalised(np.cross(along, rng.standard_normal((count, 3)))) + rng.normal(0, 0.4, (count, 1)) * along
        )
        girth = np.maximum(thickness * rng.uniform(0.7, 1, count), layer.size[0])
        length = np.maximum(np.linalg.norm(stem, axis=1) * rng.uniform(0.7, 1.5, count), 1.5 * girth)
        lengths = np.stack([length, girth * rng.uniform(1, 1.6, count), girth], axis=1)
        axes[:, piece] = frames_along(direction, along) * lengths[:, None] / 2
        root = offsets[:, parent] + rng.uniform(-0.75 if parent == 0 else 0, 0.75, (count, 1)) * stem
        offsets[:, piece] = root + 0.75 * axes[:, piece, :, 0]
    return Bodies(np.full((count, pieces), BALL), offsets, axes)
