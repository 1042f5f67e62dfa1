"""Local thickness: at each voxel, the diameter of the largest ball that covers it and fits in its phase.

Balls centred on voxels and limited by voxel centres are up to a voxel wrong, a quarter of a thin wall. So the boundary
is placed between the voxels, and each ball moves off the grid to where it is largest.
"""

from dataclasses import dataclass

import numba
import numpy as np
from scipy import ndimage

from napari_synthseg.analysis.balls import Boundary, grow_balls, paint_balls
from napari_synthseg.analysis.passes import connected_parts
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.progress import Job, Progress

_SMOOTHING = 0.8  # sigma in voxels, which takes the steps out of a boundary
_RIDGE_SLOPE = 0.93  # where the distance to the boundary rises faster than this, a larger ball covers the voxel
_BATCH = 2000  # balls between two reports of progress
_BINS = 60


@dataclass(frozen=True, eq=False)
class Thickness:
    """Statistics over the voxels of a phase. `values` is the map, which is 0 in other phases."""

    values: np.ndarray
    mean: float
    std: float
    median: float
    shares: np.ndarray
    edges: np.ndarray


def local_thickness(specimen: Specimen, code: int) -> Job[Thickness | None]:
    """Held in memory. None for a phase without a boundary; the faces of the volume are no boundary."""
    phase = specimen.volume.read() == code
    values = np.zeros(phase.shape, np.float32)
    spacing = np.array(specimen.spacing[specimen.axes.start :], float)
    stage = f"Thickness of {specimen.names[code - 1]}"
    parts = list(zip(connected_parts(phase, specimen.planar), connected_parts(values, specimen.planar), strict=True))
    for index, (part, part_values) in enumerate(parts):
        yield Progress(stage, 100 * index, 100 * len(parts))
        if part.any() and not part.all():
            for progress in _fill_with_balls(part, spacing, part_values):
                yield Progress(stage, 100 * index + 100 * progress.done // progress.total, 100 * len(parts))
    yield Progress(stage, 1, 1)
    found = values[values > 0]
    if not found.size:
        return None
    counts, edges = np.histogram(found, _BINS, (0, float(found.max()) * 1.02))
    mean, std = float(found.mean(dtype=float)), float(found.std(dtype=float))
    return Thickness(values, mean, std, float(np.median(found)), counts / found.size, edges)


def _fill_with_balls(phase: np.ndarray, spacing: np.ndarray, values: np.ndarray) -> Job[None]:
    flat = 3 - phase.ndim  # the kernels take three axes
    as_3d, spacing_3d = (np.newaxis,) * flat, np.r_[spacing[:flat], spacing]
    distance = ndimage.distance_transform_edt(phase, sampling=spacing)[as_3d]
    # A voxel in a corner that no ball reaches keeps the ball centred on itself.
    np.maximum(2 * distance - spacing.min(), 0, out=values[as_3d])
    ridge = _ridge(distance, spacing_3d)
    # Each a little short of the nearest other voxel.
    places, clearances = np.argwhere(ridge), distance[ridge] - spacing.min() / 4
    del distance, ridge
    points, normals = (np.pad(vectors, ((0, 0), (flat, 0))) for vectors in _boundary(phase, spacing))
    boundary, covered = Boundary.of(points, normals, spacing_3d), (~phase).astype(np.uint8)[as_3d]
    largest_first = np.argsort(-clearances, kind="stable")
    for start in range(0, len(places), _BATCH):
        yield Progress("", start, len(places))
        batch = largest_first[start : start + _BATCH]
        centres, radii = places[batch] * spacing_3d, clearances[batch]
        # Most balls lie within the larger ones together, and are not worth refining.
        worthy = paint_balls(covered, centres, radii, np.ones(len(batch), np.uint8), spacing_3d)
        centres, radii = grow_balls(centres[worthy], radii[worthy] + spacing.min() / 4, boundary, spacing_3d)
        # Half a voxel more takes in the voxels that a ball would miss only because they are cubes.
        paint_balls(values[as_3d], centres, radii + spacing.min() / 2, (2 * radii).astype(np.float32), spacing_3d)
    values *= phase


def _boundary(phase: np.ndarray, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A point between each two voxels that differ, where the smoothed phase crosses a half, and its outward normal."""
    smooth = ndimage.gaussian_filter(phase.astype(np.float32), _SMOOTHING, mode="nearest")
    steps, points = np.eye(phase.ndim, dtype=int), []
    for axis, step in enumerate(steps):
        below = np.argwhere(np.diff(phase, axis=axis))
        first, second = smooth[tuple(below.T)] - 0.5, smooth[tuple((below + step).T)] - 0.5
        # Where smoothing has wiped out a thin feature, the face between the voxels is the best guess.
        crossing = np.divide(first, first - second, out=np.full_like(first, 0.5), where=first * second < 0)
        points.append(below + crossing[:, None] * step)
    places = np.vstack(points)
    before, after = (
        np.column_stack([ndimage.map_coordinates(smooth, (places + step).T, order=1, mode="nearest") for step in side])
        for side in (-steps, steps)
    )
    normals = (before - after) / spacing
    return places * spacing, normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)


@numba.njit(nogil=True, cache=True)
def _ridge(distance: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    ridge = distance > 0
    depth, height, width = distance.shape
    for dz, dy, dx in np.ndindex(3, 3, 3):
        dz, dy, dx = dz - 1, dy - 1, dx - 1
        rise = _RIDGE_SLOPE * np.sqrt((dz * spacing[0]) ** 2 + (dy * spacing[1]) ** 2 + (dx * spacing[2]) ** 2)
        for z in range(max(0, -dz), min(depth, depth - dz)):
            for y in range(max(0, -dy), min(height, height - dy)):
                for x in range(max(0, -dx), min(width, width - dx)):
                    ridge[z, y, x] &= distance[z + dz, y + dy, x + dx] - distance[z, y, x] <= rise
    return ridge
