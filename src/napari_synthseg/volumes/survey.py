"""Judging a volume of any size from a few of its slices."""

from collections.abc import Callable, Sequence

import numpy as np

from napari_synthseg.volumes.volume import Box, Shape, Volume

_SURVEY_VOXELS = 2**28
_FEWEST_SLICES = 8


def survey_slices(shape: Shape, most: int = 48) -> list[int]:
    """Evenly spaced slices, the first and the last among them."""
    depth, height, width = shape
    count = min(depth, most, max(_FEWEST_SLICES, _SURVEY_VOXELS // (height * width)))
    return [round(z) for z in np.linspace(0, depth - 1, count).tolist()]


def slice_box(shape: Shape, z: int) -> Box:
    return slice(z, z + 1), slice(0, shape[1]), slice(0, shape[2])


def read_slice(volume: Volume, z: int) -> np.ndarray:
    plane: np.ndarray = volume.read(slice_box(volume.shape, z))[0]
    return plane


def extent(slices: Sequence[int], filled: Sequence[int], is_filled: Callable[[int], bool]) -> tuple[int, int]:
    """The very first and last filled slice, by bisection outwards from those of the survey that were `filled`."""

    def edge(inner: int, outer: int) -> int:
        while abs(outer - inner) > 1:
            middle = (inner + outer) // 2
            inner, outer = (middle, outer) if is_filled(middle) else (inner, middle)
        return inner

    before = max((z for z in slices if z < filled[0]), default=filled[0])
    after = min((z for z in slices if z > filled[-1]), default=filled[-1])
    return edge(filled[0], before), edge(filled[-1], after)


def neighbours(slices: Sequence[int], z: int) -> tuple[int, int]:
    """The places in `slices` of the nearest on each side of z, which lies among them. They are one if z is listed."""
    after = int(np.searchsorted(slices, z))
    return (after if slices[after] == z else after - 1), after


def coordinates(box: Box, shape: Shape) -> list[np.ndarray]:
    """The z, y and x of a box's voxels."""
    return [np.arange(*part.indices(length)) for part, length in zip(box, shape, strict=True)]
