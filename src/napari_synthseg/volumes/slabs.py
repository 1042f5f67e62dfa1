"""Passing over a volume of any size in bounded memory."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes.volume import Volume

SLAB_BYTES = 2**27
WRITING = "Writing"


def slabs(volume: Volume) -> Iterator[tuple[int, np.ndarray]]:
    """Runs of whole slices, each with the z of its first."""
    depth, height, width = volume.shape
    step = max(1, SLAB_BYTES // (height * width * volume.data.dtype.itemsize))
    for z in range(0, depth, step):
        yield z, volume.read((slice(z, min(z + step, depth)), slice(0, height), slice(0, width)))


def stream_voxels(file: BinaryIO, volume: Volume) -> Job[None]:
    """Write all voxels at the file's position, little-endian, with x running fastest."""
    for z, slab in slabs(volume):
        file.write(np.ascontiguousarray(slab, slab.dtype.newbyteorder("<")).data)
        yield Progress(WRITING, z + len(slab), volume.shape[0])
