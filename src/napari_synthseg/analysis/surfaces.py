"""Areas and normals of the boundaries between regions of voxels.

Counting voxel faces makes a sphere half as large again. Here each face counts by the cosine between it and the local
normal, which adds up to the true area at any slope and for any shape of voxel.
"""

import numba
import numpy as np

from napari_synthseg.analysis.passes import slab_boxes, slices
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes.volume import Array

_SIGMA = 1.1  # of the window for a normal, in the longest voxel edge, whose steps it has to smooth over
_LARGEST_SIGMA = 3.3  # in voxels along any one axis, which bounds the cost
_WINDOW = 2.5  # its radius in sigmas


def surface_tensors(specimen: Specimen, regions: Array, count: int, *, pairwise: bool) -> Job[np.ndarray]:
    """The integral of n ⊗ n over the boundary of each region 0..count. Its trace is the area, or in 2D the length.

    The result has shape (count + 1, 1, 3, 3), or pairwise one column for each neighbour. Region 0 surrounds the array.
    """
    shape, spacing = specimen.volume.shape, np.array(specimen.spacing, float)
    sigmas = np.minimum(_SIGMA * spacing[specimen.axes].max() / spacing, _LARGEST_SIGMA)
    reach = np.ceil(_WINDOW * sigmas).astype(int) + 1
    if specimen.planar:
        reach[0] = 0
    tensors = np.zeros((count + 1, count + 1 if pairwise else 1, 3, 3))
    for box in slab_boxes(shape):
        start, stop = box[0].start, box[0].stop
        low, high = max(start - reach[0], 0), min(stop + reach[0], shape[0])
        margins = [(reach[0] - (start - low), reach[0] - (high - stop)), (reach[1],) * 2, (reach[2],) * 2]
        padded = np.pad(regions[slices(low, high)], margins)
        steps = np.array(padded.strides) // padded.itemsize
        for axis in specimen.axes:
            offsets, weights = _gradient_window(axis, sigmas, reach, spacing)
            extent = np.array([stop - start, *shape[1:]])
            extent[axis] += axis > 0 or stop == shape[0]  # a slab owns the faces below its slices
            area = specimen.cell / spacing[axis]
            _add_faces(padded.ravel(), reach @ steps, extent, steps, axis, offsets @ steps, weights, area, tensors)
        yield Progress("Measuring interfaces" if pairwise else "Measuring surfaces", stop, shape[0])
    return tensors


def _gradient_window(
    axis: int, sigmas: np.ndarray, reach: np.ndarray, spacing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Offsets from a voxel, and their weights at its lower face along `axis`: a Gaussian, then its gradient."""
    offsets = np.indices(tuple(2 * reach + 1)).reshape(3, -1).T - reach
    places = offsets + 0.5 * np.eye(3)[axis]
    squares = ((places / sigmas) ** 2).sum(axis=1)
    near = squares <= _WINDOW**2
    gaussian = np.exp(-squares[near, None] / 2)
    gradient = places[near] * gaussian
    slopes = (gradient * places[near]).sum(axis=0) * spacing
    return offsets[near], np.hstack([gaussian, gradient / np.where(slopes > 0, slopes, 1)]).T.astype(np.float32, "C")


@numba.njit(nogil=True, cache=True)
def _add_faces(
    voxels: np.ndarray,
    first: int,
    extent: np.ndarray,
    steps: np.ndarray,
    axis: int,
    offsets: np.ndarray,
    weights: np.ndarray,
    area: float,
    tensors: np.ndarray,
) -> None:
    pairwise, window = tensors.shape[1] > 1, np.empty(len(offsets), np.int32)
    for z in range(extent[0]):
        for y in range(extent[1]):
            row = first + z * steps[0] + y * steps[1]
            for at in range(row, row + extent[2]):
                above, below = voxels[at], voxels[at - steps[axis]]
                if above == below:
                    continue
                for index in range(len(offsets)):
                    window[index] = voxels[at + offsets[index]]
                # From the centre of one side to that of the other, so that a third region nearby has no say.
                high, low = _centre(window, above, weights), _centre(window, below, weights)
                gz, gy, gx = high[0] - low[0], high[1] - low[1], high[2] - low[2]
                gradient, square = (gz, gy, gx), gz * gz + gy * gy + gx * gx
                if square == 0:
                    continue
                scale = area * abs(gradient[axis]) / (square * np.sqrt(square))
                for i in range(3):
                    for j in range(3):
                        share = scale * gradient[i] * gradient[j]
                        tensors[above, below * pairwise, i, j] += share
                        tensors[below, above * pairwise, i, j] += share


@numba.njit(nogil=True, cache=True, fastmath=True)
def _centre(window: np.ndarray, region: int, weights: np.ndarray) -> tuple[float, float, float]:
    total = z = y = x = np.float32(0)
    for index in range(len(window)):
        inside = np.float32(window[index] == region)
        total += inside * weights[0, index]
        z += inside * weights[1, index]
        y += inside * weights[2, index]
        x += inside * weights[3, index]
    return float(z / total), float(y / total), float(x / total)
