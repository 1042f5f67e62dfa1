"""Arrays with a voxel size: reading, writing and masking."""

from napari_synthseg.volumes.reading import read_volume
from napari_synthseg.volumes.volume import Array, Box, PhaseKey, Shape, Triple, Volume
from napari_synthseg.volumes.writing import check_output, write_volume

__all__ = ["Array", "Box", "PhaseKey", "Shape", "Triple", "Volume", "check_output", "read_volume", "write_volume"]
