"""What every header comes down to."""

from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.volume import Shape, Triple

AT_END = -1  # as a `start`: the voxels are the last bytes of the file


@dataclass(frozen=True)
class Layout:
    """Voxels in `path` from byte `start` on, with x running fastest."""

    path: Path
    shape: Shape
    dtype: np.dtype[Any]
    start: int = 0
    deflated: bool = False
    voxel_size: Triple | None = None
    notes: str | None = None


def data_file(header: Path, name: str) -> Path:
    """The file that a header names. Headers keep the path of the scanner's PC, and files get renamed in pairs."""
    named = PureWindowsPath(name.strip('"'))
    renamed = header.with_name(header.stem + named.suffix)
    for place in (header.parent / named.as_posix(), header.parent / named.name, renamed):
        if place.is_file() and place != header:
            return place
    raise InputError(f"{header} keeps its voxels in {name!r}, but there is no such file.")
