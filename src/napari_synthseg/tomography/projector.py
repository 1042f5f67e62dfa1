"""The parallel-beam projector and its exact transpose.

It is distance-driven: a pixel's shadow is a box as wide as the step between its neighbours' shadows, shared between
the two detector columns that it falls on. Plain linear interpolation would leave a moiré at 45°, which CGLS amplifies.
Each sum is made by one thread in one order, so that the result never varies.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numba
import numpy as np
from numpy import float32, uint32


@dataclass(frozen=True, eq=False)
class Projector:
    """Between a square slice and a sinogram (angle, column). The axis passes through the pixel `size // 2`.

    Only the slice's inscribed disc takes part. Angles are in radians and turn as scikit-image's do.
    """

    angles: np.ndarray
    columns: int
    centre: float
    size: int
    threads: int = 1

    def project(self, image: np.ndarray) -> np.ndarray:
        before, after = self.overhang
        wide = np.zeros((len(self.angles), before + self.columns + after), float32)
        self._share(_project, np.ascontiguousarray(image, float32), wide)
        return wide[:, before : before + self.columns]

    def back_project(self, sinogram: np.ndarray) -> np.ndarray:
        image = np.zeros((self.size, self.size), float32)
        self._share(_back_project, image, np.ascontiguousarray(np.pad(sinogram, ((0, 0), self.overhang)), float32))
        return image

    @property
    def overhang(self) -> tuple[int, int]:
        """How many columns the disc's shadow reaches past each end of the detector."""
        reach = self.size // 2 + 2
        return max(0, math.ceil(reach - self.centre)), max(0, math.ceil(self.centre + reach + 1 - self.columns))

    def covering(self) -> Projector:
        """The same, with a detector that takes in the overhang."""
        return replace(self, columns=self.columns + sum(self.overhang), centre=self.centre + self.overhang[0])

    def _share(self, kernel: Callable[..., None], image: np.ndarray, wide: np.ndarray) -> None:
        geometry = np.cos(self.angles), np.sin(self.angles), float(self.centre + self.overhang[0])
        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(lambda first: kernel(image, wide, *geometry, first, self.threads), range(self.threads)))


def disc(size: int) -> np.ndarray:
    """The pixels of a slice that are reconstructed."""
    offsets = np.arange(size) - size // 2
    inside: np.ndarray = offsets[:, None] ** 2 + offsets**2 <= (size // 2) ** 2
    return inside


_kernel = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"nnan", "nsz", "contract"})


@_kernel
def _chord(y: int, size: int) -> tuple[int, int]:
    radius = size // 2
    half = int(math.sqrt(radius**2 - (y - radius) ** 2))
    return radius - half, min(size, radius + half + 1)


@_kernel
def _shadows(x: int, y: int, cos: float, sin: float, centre: float, columns: np.ndarray, shares: np.ndarray) -> None:
    """For a run of pixels from (x, y) off the axis: the left column that each falls on, and the right one's share."""
    first, step = float32(centre + x * cos - y * sin), float32(cos)
    steepness, half = float32(1 / max(abs(cos), abs(sin))), float32(0.5)
    for i in range(len(columns)):
        place = first + float32(np.int32(i)) * step
        column = np.int32(place)
        columns[i] = column
        shares[i] = min(max((place - float32(column) - half) * steepness + half, float32(0)), float32(1))


@_kernel
def _back_project(
    image: np.ndarray, sinogram: np.ndarray, cos: np.ndarray, sin: np.ndarray, centre: float, first: int, step: int
) -> None:
    size = len(image)
    for y in range(first, size, step):
        start, stop = _chord(y, size)
        pixels, columns, shares = image[y, start:stop], np.empty(stop - start, uint32), np.empty(stop - start, float32)
        for angle in range(len(sinogram)):
            _shadows(start - size // 2, y - size // 2, cos[angle], sin[angle], centre, columns, shares)
            left, right = sinogram[angle], sinogram[angle, 1:]
            for i in range(len(pixels)):
                column = columns[i]
                pixels[i] += left[column] + shares[i] * (right[column] - left[column])


@_kernel
def _project(
    image: np.ndarray, sinogram: np.ndarray, cos: np.ndarray, sin: np.ndarray, centre: float, first: int, step: int
) -> None:
    size = len(image)
    columns, shares = np.empty(size, uint32), np.empty(size, float32)
    for angle in range(first, len(sinogram), step):
        # With two rows of sums, no addition has to wait for the neighbouring pixel's.
        left, right = sinogram[angle], np.zeros(sinogram.shape[1], float32)
        for y in range(size):
            start, stop = _chord(y, size)
            pixels = image[y, start:stop]
            _shadows(start - size // 2, y - size // 2, cos[angle], sin[angle], centre, columns[: len(pixels)], shares)
            for i in range(len(pixels)):
                column, part = columns[i], shares[i] * pixels[i]
                left[column] += pixels[i] - part
                right[column] += part
        left[1:] += right[:-1]
