"""What the API takes for a volume."""

import os

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike
from napari_synthseg.volumes import Volume, read_volume

type VolumeLike = Volume | np.ndarray | PathLike


def as_volume(source: VolumeLike) -> Volume:
    """A file, an array on axes (z, y, x) or (y, x), or a volume as it is."""
    if isinstance(source, Volume):
        return source
    if isinstance(source, str | os.PathLike):
        return read_volume(source)
    if source.ndim not in (2, 3):
        raise InputError(f"An array must have the axes (z, y, x) or (y, x), but this one has the shape {source.shape}.")
    return Volume(source if source.ndim == 3 else source[None])
