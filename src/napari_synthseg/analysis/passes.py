"""How a pass over labels is cut up. A voxel costs tens of bytes here, so slabs are thinner than those for copying."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.volume import Box, Shape, Volume

SLAB_VOXELS = 2**23
LEAST_SLICES = 8  # keeps the halo of a slab within its two neighbours


def slab_depth(shape: Shape) -> int:
    return max(LEAST_SLICES, SLAB_VOXELS // (shape[1] * shape[2]))


def slab_boxes(shape: Shape) -> Iterator[Box]:
    step = slab_depth(shape)
    for start in range(0, shape[0], step):
        yield slices(start, min(start + step, shape[0]))


def slices(start: int, stop: int) -> Box:
    return slice(start, stop), slice(None), slice(None)


def connected_parts(voxels: np.ndarray, planar: bool) -> list[np.ndarray]:
    """Views within which voxels are neighbours: each slice in 2D, else the whole."""
    return list(voxels) if planar else [voxels]


def cropped(volume: Volume, box: Box) -> Volume:
    """A lazy view of a box whose slices have both ends."""

    def load(inner: Box) -> np.ndarray:
        z, y, x = (slice(a.start + b.start, a.start + b.stop, b.step) for a, b in zip(box, inner, strict=True))
        return volume.read((z, y, x))

    depth, height, width = (part.stop - part.start for part in box)
    z, y, x = (part.start + offset for part, offset in zip(box, volume.offset, strict=True))
    data = LazyArray("The volume", (depth, height, width), volume.data.dtype, load)
    return replace(volume, data=data, offset=(z, y, x))
