"""Cutting touching particles apart at their necks, by a watershed on the distance map."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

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
    domes = reconstruction(distance - np.float32(_NECK_DEPTH), distance)
    markers, _ = ndimage.label(local_maxima(domes) & phase, np.ones((3,) * phase.ndim))
    particles: np.ndarray = watershed(-distance, markers, mask=phase)
    return particles
