"""Cracks: thin, rough sheets that narrow towards their tips."""

import math

import numpy as np

from napari_synthseg.structure.compiled import Field, Floats, Labels, Numbers, compiled
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.level import paint_lowest
from napari_synthseg.structure.noise import smooth_noise
from napari_synthseg.structure.orientation import random_frames
from napari_synthseg.structure.solids import row_start, within_slab, within_unit_distance

TYPICAL_ASPECT = (30, 90)
ROUGHNESS = ((1.2, 0.3), (4.0, 1.1), (12.0, 3.0))  # each octave's sigma and height, in thicknesses
BATCH, MOST_BATCHES = 512, 2000


def paint(layer: Layer) -> None:
    canvas, rng, shape = layer.canvas, layer.rng, layer.canvas.labels.shape
    relief = np.zeros(shape, np.float32)
    for sigma, height in ROUGHNESS:
        relief += smooth_noise(shape, sigma * layer.mean_size / canvas.spacing, rng) * (height * layer.mean_size)
    relief -= relief.mean()
    highest = float(max(relief.max(), -relief.min()))
    longest = 3 * float(np.linalg.norm(canvas.extent)) + 4 * layer.size[1]

    score, owners = np.full(shape, np.inf, np.float32), np.zeros(shape, np.uint16)
    missing, drawn = layer.missing, 0
    for _ in range(MOST_BATCHES):
        openings = layer.sizes(BATCH)
        given = layer.phase.length
        lengths = rng.uniform(*given, BATCH) if given else openings * layer.aspects(BATCH, TYPICAL_ASPECT)
        lengths = np.clip(lengths, 2 * openings, longest)
        margin = lengths.max() / 2
        centres = rng.uniform(-margin, canvas.extent + margin, (BATCH, 3)) / canvas.spacing
        # Rows that give a voxel's place across the crack, from -1 to 1 each way, and its height above the plane.
        scales = np.stack([2 / lengths, 2 / lengths / rng.uniform(0.6, 1, BATCH), np.ones(BATCH)], axis=1)
        views = scales[..., None] * random_frames(layer.phase, BATCH, rng).transpose(0, 2, 1) * canvas.spacing
        kept = rng.random(BATCH) < layer.density.at(centres)
        cracks = (centres[kept], np.ascontiguousarray(views[kept]), openings[kept], views[kept, 2] / canvas.spacing**2)
        missing, drawn = _open(canvas.labels, score, owners, relief, highest, cracks, missing, drawn)
        if missing <= 0:
            break
    paint_lowest(layer, score, owners)


@compiled
def _open(
    labels: Labels,
    score: Field,
    owners: Numbers,
    relief: Field,
    highest: float,
    cracks: tuple[Floats, Floats, Floats, Floats],
    missing: int,
    drawn: int,
) -> tuple[int, int]:
    """Scores rise from crack to crack and from each one's middle outwards, so the last is cut short, not thinned."""
    centres, views, openings, normals = cracks
    for crack in range(len(centres)):
        if missing <= 0:
            break
        view, half, before = views[crack], openings[crack] / 2, missing
        for z in range(labels.shape[0]):
            for y in range(labels.shape[1]):
                u, v, w = row_start(view, z - centres[crack, 0], y - centres[crack, 1], -centres[crack, 2])
                low, high = within_slab(w, view[2, 2], highest + half, 0.0, labels.shape[2] - 1.0)
                low, high = within_unit_distance((u, v, 0.0), (view[0, 2], view[1, 2], 0.0), low, high)
                if low > high:
                    continue
                for x in range(math.ceil(low), math.floor(high) + 1):
                    # The relief is read on the crack's plane, so that both faces follow it alike.
                    height = w + x * view[2, 2]
                    k = min(max(round(z - height * normals[crack, 0]), 0), labels.shape[0] - 1)
                    j = min(max(round(y - height * normals[crack, 1]), 0), labels.shape[1] - 1)
                    i = min(max(round(x - height * normals[crack, 2]), 0), labels.shape[2] - 1)
                    across = ((height + relief[k, j, i]) / half) ** 2
                    if across < 1 and labels[z, y, x] == 0 and score[z, y, x] == np.inf:
                        outward = (u + x * view[0, 2]) ** 2 + (v + x * view[1, 2]) ** 2
                        if across + outward**3 < 1:
                            score[z, y, x], owners[z, y, x] = drawn + 0.9 * outward + 0.1 * across, drawn % 65535
                            missing -= 1
        drawn += missing < before
    return missing, drawn
