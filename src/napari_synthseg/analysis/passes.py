"""How a pass over labels is cut up. A voxel costs tens of bytes here, so slabs are thinner than those for copying."""

from collections.abc import Iterator

from napari_synthseg.volumes.volume import Box, Shape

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
