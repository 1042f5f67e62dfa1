"""A scan or a segmentation, with what is known about it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

type Triple = tuple[float, float, float]
type Shape = tuple[int, int, int]
type Box = tuple[slice, slice, slice]


class Array(Protocol):
    """Anything that can be sliced like a numpy array, and may lie on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, key: Any, /) -> Any: ...


class PhaseKey(NamedTuple):
    """How a label is shown: the phase's name, and its colour as #rrggbb."""

    name: str
    colour: str


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels on axes (z, y, x). A 2D image has one slice.

    `voxel_size` is in µm, or None where unknown. `phases` names labels 1..K; a volume that has them uses 0 for
    unlabelled or outside. `offset` is where the first voxel lies in the scan that this was cut from, in voxels.
    """

    data: Array
    voxel_size: Triple | None = None
    phases: tuple[PhaseKey, ...] = ()
    offset: Shape = (0, 0, 0)
    separate_slices: bool = False
    """Whether the slices are images of their own, and not one volume."""

    @property
    def shape(self) -> Shape:
        depth, height, width = self.data.shape
        return depth, height, width

    def read(self, box: Box = (slice(None), slice(None), slice(None))) -> np.ndarray:
        """Load a box of voxels, or all of them."""
        return np.asarray(self.data[box])
