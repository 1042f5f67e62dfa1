"""Passing over a volume of any size in bounded memory."""

import sys
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes.volume import Array, Box, Volume

SLAB_BYTES = 2**27
WRITING = "Writing"


def slabs(volume: Volume) -> Iterator[tuple[int, np.ndarray]]:
    """Runs of whole slices, each with the z of its first."""
    depth, height, width = volume.shape
    step = min(SLAB_BYTES // volume.data.dtype.itemsize, _voxels_at_once(volume.data)) // (height * width) or 1
    for z in range(0, depth, step):
        yield z, volume.read((slice(z, min(z + step, depth)), slice(0, height), slice(0, width)))


def read_stoppably(data: Array, box: Box, waiting: Progress) -> Job[np.ndarray]:
    """A box without steps. If its voxels are slow to compute, `waiting` is yielded after every few slices."""
    z, y, x = box
    step = _voxels_at_once(data) // ((y.stop - y.start) * (x.stop - x.start)) or 1
    if step >= z.stop - z.start:
        return np.asarray(data[box])
    parts = []
    for start in range(z.start, z.stop, step):
        parts.append(data[start : min(start + step, z.stop), y, x])
        yield waiting
    return np.concatenate(parts)


def stream_voxels(file: BinaryIO, volume: Volume) -> Job[None]:
    """Write all voxels at the file's position, little-endian, with x running fastest."""
    for z, slab in slabs(volume):
        file.write(np.ascontiguousarray(slab, slab.dtype.newbyteorder("<")).data)
        yield Progress(WRITING, z + len(slab), volume.shape[0])


def _voxels_at_once(data: Array) -> int:
    return getattr(data, "voxels_at_once", None) or sys.maxsize
