"""Arrays with a voxel size: reading, writing and masking."""

from napari_synthseg.volumes.mask import SampleMask, cylinder_mask, drawn_mask, find_mask, no_mask
from napari_synthseg.volumes.reading import read_volume
from napari_synthseg.volumes.volume import Array, Box, PhaseKey, Shape, Triple, Volume
from napari_synthseg.volumes.writing import check_output, write_volume

__all__ = [
    "Array",
    "Box",
    "PhaseKey",
    "SampleMask",
    "Shape",
    "Triple",
    "Volume",
    "check_output",
    "cylinder_mask",
    "drawn_mask",
    "find_mask",
    "no_mask",
    "read_volume",
    "write_volume",
]
