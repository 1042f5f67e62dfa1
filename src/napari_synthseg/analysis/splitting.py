"""Cutting touching particles apart at their necks, by a watershed on the distance map."""

from collections.abc import Iterable

import numba
import numpy as np
from scipy import ndimage

from napari_synthseg.analysis.passes import connected_parts
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.progress import Job, Progress

# How far the radius must dip between two particles, in the longest voxel edge. Rasterising alone gives up to 0.9.
_NECK_DEPTH = 1.0


def split_touching(specimen: Specimen, codes: Iterable[int]) -> Job[np.ndarray]:
    """Regions for `find_components`: the phase codes, with a further number for each particle. Held in memory."""
    regions = specimen.volume.read().astype(np.int32)
    spacing = specimen.spacing[specimen.axes.start :]
    for code in codes:
        stage, used = f"Splitting {specimen.names[code - 1]}", max(int(regions.max()), len(specimen.labels))
        parts = connected_parts(regions, specimen.planar)
        for index, part in enumerate(parts):
            yield Progress(stage, index, len(parts))
            particles = _particles(part == code, spacing)
            part[particles > 0] = particles[particles > 0] + used
            used += int(particles.max())
        yield Progress(stage, len(parts), len(parts))
    return regions


def _particles(phase: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    if phase.all() or not phase.any():
        return np.zeros(phase.shape, np.int32)
    distance = (ndimage.distance_transform_edt(phase, sampling=spacing) / max(spacing)).astype(np.float32)
    distance = np.pad(distance, 1)
    inside = np.flatnonzero(distance)
    offsets = np.argwhere(np.ones((3,) * phase.ndim)) - 1
    offsets = offsets[offsets.any(axis=1)]
    steps = offsets @ np.array(distance.strides) // distance.itemsize
    lengths = np.linalg.norm(offsets * spacing, axis=1)
    deepest_first = inside[np.argsort(-distance.flat[inside], kind="stable")]
    basins = _flood(distance.ravel(), deepest_first, steps, lengths)
    return basins.reshape(distance.shape)[(slice(1, -1),) * phase.ndim]


@numba.njit(nogil=True, cache=True)
def _flood(distance: np.ndarray, order: np.ndarray, steps: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each voxel joins the basin that lies steepest above it, and basins that meet without a neck become one.

    scikit-image finds the same necks, but works through the voxels of all other phases too.
    """
    basins = np.zeros(len(distance), np.int32)
    parents, peaks, count = np.zeros(len(order) + 1, np.int32), np.zeros(len(order) + 1, np.float32), 0
    for voxel in order:
        level, steepest, met = distance[voxel], -1.0, 0
        for index, step in enumerate(steps):
            if basins[voxel + step] == 0:
                continue
            basin, slope = _root(parents, basins[voxel + step]), (distance[voxel + step] - level) / lengths[index]
            if slope > steepest:
                steepest, basins[voxel] = slope, basin
            # Basins are numbered from the highest peak down.
            met, lower = (min(met, basin), max(met, basin)) if met else (basin, basin)
            if peaks[lower] - level <= _NECK_DEPTH:
                parents[lower] = met
        if not met:
            count += 1
            basins[voxel], parents[count], peaks[count] = count, count, level
    for voxel in order:
        basins[voxel] = _root(parents, int(basins[voxel]))
    return basins


@numba.njit(nogil=True, cache=True)
def _root(parents: np.ndarray, basin: int) -> int:
    while parents[basin] != basin:
        parents[basin] = parents[parents[basin]]
        basin = parents[basin]
    return basin
