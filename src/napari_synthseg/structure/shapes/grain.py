"""Grains: rounded polyhedra that grow from a dense packing until they press on each other, as in sandstone."""

import math

import numpy as np

from napari_synthseg.structure.compiled import Field, Floats, Ints, Numbers, compiled
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.level import paint_lowest
from napari_synthseg.structure.noise import smooth_noise
from napari_synthseg.structure.orientation import normalised, random_frames
from napari_synthseg.structure.packing import pack
from napari_synthseg.structure.solids import row_start, within_unit_distance

TYPICAL_ASPECT = (1, 1.6)
VARIETY = 256
# With their opposites, the faces of a cube and an octahedron. Each grain jitters them.
FACES = normalised(np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1.0]]))
FACE_JITTER = 0.3
SWELLING = 1.1  # the diameter of a ball of a grain's volume, over the grain's thickness


def paint(layer: Layer) -> None:
    canvas, rng, share = layer.canvas, layer.rng, layer.share
    reach = 0.75 + 0.3 * share**4  # diameters: the last pores close only when grains have grown far
    crowding = min(max(share, 0.02) / SWELLING**3 / float(layer.density.grid.mean()), 0.8)
    centres, diameters = pack(layer, crowding, [0, 1, 2], steps=14, reach=reach * SWELLING)
    centres = centres / canvas.spacing
    kept = rng.random(len(centres)) < layer.density.at(centres) + share**2
    centres, diameters = centres[kept], SWELLING * diameters[kept]

    long = layer.aspects(VARIETY, TYPICAL_ASPECT)
    stretch = np.stack([long, long ** rng.random(VARIETY), np.ones(VARIETY)], axis=1)
    stretch /= stretch.prod(axis=1, keepdims=True) ** (1 / 3)
    axes = random_frames(layer.phase, VARIETY, rng) * stretch[:, None] / canvas.spacing[:, None]
    normals = np.concatenate([FACES, -FACES]) + rng.normal(0, FACE_JITTER, (VARIETY, 2 * len(FACES), 3))
    normals = normalised(normals) * rng.uniform(0.8, 1.1, (VARIETY, 2 * len(FACES), 1))

    score, owners = np.full(canvas.labels.shape, np.inf, np.float32), np.zeros(canvas.labels.shape, np.uint16)
    inverses = np.linalg.inv(axes)
    forms = (inverses, np.linalg.norm(axes, axis=2), normals @ inverses)
    _grow(score, owners, centres, diameters, rng.integers(VARIETY, size=len(centres)), forms, reach)
    paint_lowest(layer, score, owners)
    if layer.missing > 0:  # cement fills what the grains could not reach
        paint_lowest(layer, smooth_noise(score.shape, layer.mean_size / 3 / canvas.spacing, rng))


@compiled
def _grow(
    score: Field,
    owners: Numbers,
    centres: Floats,
    diameters: Floats,
    kinds: Ints,
    forms: tuple[Floats, Floats, Floats],
    reach: float,
) -> None:
    """Score each voxel by how far its nearest grain must grow to cover it: an 8-norm over the grain's faces."""
    inverses, extents, normals = forms
    depth, height, width = score.shape
    row, zero = np.zeros(width + 8, np.float32), np.float32(0)
    ramp = np.arange(width + 8).astype(np.float32)
    for grain in range(len(centres)):
        kind, radius = kinds[grain], reach * diameters[grain]
        cz, cy, cx = centres[grain, 0], centres[grain, 1], centres[grain, 2]
        half_z, half_y, scale = radius * extents[kind, 0], radius * extents[kind, 1], 2 / diameters[grain]
        step = (inverses[kind, 0, 2] / radius, inverses[kind, 1, 2] / radius, inverses[kind, 2, 2] / radius)
        for z in range(max(0, math.ceil(cz - half_z)), min(depth - 1, math.floor(cz + half_z)) + 1):
            for y in range(max(0, math.ceil(cy - half_y)), min(height - 1, math.floor(cy + half_y)) + 1):
                start = row_start(inverses[kind], (z - cz) / radius, (y - cy) / radius, -cx / radius)
                low, high = within_unit_distance(start, step, 0.0, width - 1.0)
                if low > high:
                    continue
                first = math.ceil(low)
                length = math.floor(high) + 1 - first
                padded = (length + 7) // 8 * 8
                for x in range(padded):
                    row[x] = 0
                for face in range(normals.shape[1]):
                    nz, ny, nx = normals[kind, face, 0], normals[kind, face, 1], normals[kind, face, 2]
                    base = np.float32(scale * (nz * (z - cz) + ny * (y - cy) + nx * (first - cx)))
                    slope = np.float32(scale * nx)
                    if base > 0.4 or base + slope * length > 0.4:
                        for x in range(padded):
                            power = max(base + slope * ramp[x], zero)
                            power *= power
                            power *= power
                            row[x] += power * power
                for x in range(length):
                    if row[x] < score[z, y, first + x]:
                        score[z, y, first + x], owners[z, y, first + x] = row[x], grain % 65535
