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
_LANES = 32  # a window is filled up with zeros to a multiple of this, so that vector instructions take all of it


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
            window = ((offsets + reach) @ steps).astype(np.uint64), weights
            _add_faces(padded.ravel(), reach @ steps, extent, steps, axis, *window, area, tensors)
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
    weights = np.hstack([gaussian, gradient / np.where(slopes > 0, slopes, 1)])
    spare = (0, -len(weights) % _LANES), (0, 0)
    return np.pad(offsets[near], spare), np.pad(weights, spare).T.astype(np.float32, "C")


@numba.njit(nogil=True, cache=True, error_model="numpy")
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
    """`offsets` count from the window's corner, which lies `first` before its voxel."""
    pairwise, step = tensors.shape[1] > 1, steps[axis]
    window, faces = np.empty(len(offsets), voxels.dtype), np.empty(extent[2] + 1, np.uint64)
    for z in range(extent[0]):
        for y in range(extent[1]):
            row, count = z * steps[0] + y * steps[1], 0
            # Without a branch, and with unsigned indices, which need no check for counting from the end.
            for x in range(extent[2]):
                faces[np.uint64(count)] = row + x
                count += voxels[np.uint64(first + row + x)] != voxels[np.uint64(first + row + x - step)]
            for face in range(count):
                corner = faces[face]
                above, below = voxels[corner + np.uint64(first)], voxels[corner + np.uint64(first - step)]
                for index in range(len(offsets)):
                    window[index] = voxels[corner + offsets[index]]
                gz, gy, gx = _between_centres(window, below, above, weights)
                gradient, square = (gz, gy, gx), gz * gz + gy * gy + gx * gx
                if square == 0:
                    continue
                scale = area * abs(gradient[axis]) / (square * np.sqrt(square))
                for i in range(3):
                    for j in range(3):
                        share = scale * gradient[i] * gradient[j]
                        tensors[above, below * pairwise, i, j] += share
                        tensors[below, above * pairwise, i, j] += share


@numba.njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _between_centres(window: np.ndarray, below: int, above: int, weights: np.ndarray) -> tuple[float, float, float]:
    """From the centre of one side to that of the other, so that a third region nearby has no say."""
    low = low_z = low_y = low_x = high = high_z = high_y = high_x = np.float32(0)
    for index in range(len(window)):
        under, over = np.float32(window[index] == below), np.float32(window[index] == above)
        weight, z, y, x = weights[0, index], weights[1, index], weights[2, index], weights[3, index]
        low, low_z, low_y, low_x = low + under * weight, low_z + under * z, low_y + under * y, low_x + under * x
        high, high_z, high_y, high_x = high + over * weight, high_z + over * z, high_y + over * y, high_x + over * x
    return float(high_z / high - low_z / low), float(high_y / high - low_y / low), float(high_x / high - low_x / low)
