"""What a header may claim. Each check comes before anything of that size is allocated."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.volume import Shape

MAX_SIDE = 1_000_000
MAX_SLICE_VOXELS = 2**31
MAX_VOXELS = 2**42
MAX_HEADER_BYTES = 2**20
MAX_PHASES = 255


def checked_shape(source: object, lengths: Sequence[int]) -> Shape:
    """Three axes from the two or more that a file declares. Further axes, such as time, must have length 1."""
    lengths = [int(length) for length in lengths]
    text = " × ".join(map(str, lengths))
    stacked = [length for length in lengths[:-2] if length != 1]
    if len(lengths) < 2 or len(stacked) > 1:
        raise InputError(f"{source} has shape ({text}). Give one image or volume, of one channel and one time.")
    depth, height, width = (stacked or [1]) + lengths[-2:]
    if min(lengths) < 1:
        raise InputError(f"{source} has shape {text}, which holds no voxels.")
    if max(lengths) > MAX_SIDE or height * width > MAX_SLICE_VOXELS or math.prod(lengths) > MAX_VOXELS:
        raise InputError(
            f"{source} has shape {text}. The limits are {MAX_SIDE:,} voxels a side, "
            f"{MAX_SLICE_VOXELS:,} a slice and {MAX_VOXELS:,} in all."
        )
    return depth, height, width


def checked_dtype(source: object, dtype: Any) -> np.dtype[Any]:
    """A type of voxel that can be a grey value."""
    try:
        checked: np.dtype[Any] = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError) as error:
        raise InputError(f"{source}: {dtype!r} is no type of voxel. Use one like uint8, int16 or float32.") from error
    if dtype is None or checked.kind not in "biuf":
        raise InputError(f"{source} holds values of type {dtype}, but greys must be integers or floats.")
    return checked
