"""Gaussian blur and smooth noise for volumes that are made slab by slab, as one banded matrix along each axis."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

SLAB = 16  # slices
type Slabs = Callable[[int], Tensor]
"""Gives the slab of a volume that has this number."""

_ROWS = 32  # of a matrix at a time: more would multiply mostly zeros


class _Block(NamedTuple):
    """The part of a matrix that takes the samples `taken` to the voxels `given`."""

    given: slice
    taken: slice
    weights: Tensor


def kernel(sigma: float, box: float = 0) -> np.ndarray:
    """A Gaussian and a mean over `box` voxels. It is made from their spectra, so it holds for widths under a voxel."""
    taps = 2 * (math.ceil(4 * sigma + box / 2) + 3) + 1
    cycles = np.fft.rfftfreq(taps)
    return np.fft.fftshift(np.fft.irfft(np.exp(-2 * (math.pi * sigma * cycles) ** 2) * np.sinc(box * cycles), taps))


def remembered(slabs: Slabs, taps: int) -> Slabs:
    """Keep as many slabs as a kernel spans, so that one pass makes each of them once."""
    return lru_cache(taps // SLAB + 3)(slabs)


def blurred(slabs: Slabs, shape: tuple[int, ...], weights: np.ndarray) -> Slabs:
    """Beyond its faces, a volume is taken to go on as it is there."""
    reach = len(weights) // 2
    taps = [(np.arange(length)[:, None] + np.arange(-reach, reach + 1)).clip(0, length - 1) for length in shape]
    return _filtered(slabs, [(samples, np.broadcast_to(weights, samples.shape)) for samples in taps])


def noise(shape: tuple[int, ...], sigma: float, rng: np.random.Generator) -> Slabs:
    """White noise under a Gaussian, with a variance of 1. It is drawn on a grid as coarse as `sigma` allows."""
    seed = int(rng.integers(2**31))
    axes = [_spread(length, sigma) for length in shape]
    depth, height, width = (int(samples.max()) + 1 for samples, _ in axes)

    def white(number: int) -> Tensor:
        slices = min(SLAB, depth - number * SLAB)
        return torch.randn(slices, height, width, generator=torch.Generator().manual_seed(seed + number))

    return _filtered(remembered(white, axes[0][0].shape[1]), axes) if sigma else white


def _spread(length: int, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """The samples of white noise that each voxel along an axis sums, and their weights."""
    pitch, weights = (max(int(sigma), 1), kernel(sigma)) if sigma and length > 1 else (1, np.ones(1))
    voxels = np.arange(length)[:, None]
    samples = -(-voxels // pitch) + np.arange(math.ceil(len(weights) / pitch))
    weights = np.pad(weights, (0, pitch))[samples * pitch - voxels]
    return samples, weights / np.linalg.norm(weights, axis=1, keepdims=True)


def _filtered(slabs: Slabs, axes: list[tuple[np.ndarray, np.ndarray]]) -> Slabs:
    along_z, along_y, along_x = (_blocks(*axis, rows) for axis, rows in zip(axes, (SLAB, _ROWS, _ROWS), strict=True))

    def slab(number: int) -> Tensor:
        _, taken, weights = along_z[number]
        sources = range(taken.start // SLAB, math.ceil(taken.stop / SLAB))
        planes = torch.zeros(len(weights), *slabs(sources[0]).shape[1:])
        for source in sources:
            low, high = max(taken.start, source * SLAB), min(taken.stop, (source + 1) * SLAB)
            part = slabs(source)[low - source * SLAB : high - source * SLAB]
            planes.flatten(1).addmm_(weights[:, low - taken.start : high - taken.start], part.flatten(1))
        result = torch.empty(len(planes), along_y[-1].given.stop, along_x[-1].given.stop)
        for rows in along_y:
            strip = rows.weights @ planes[:, rows.taken]
            for columns in along_x:
                result[:, rows.given, columns.given] = strip[..., columns.taken] @ columns.weights.T
        return result

    return slab


def _blocks(samples: np.ndarray, weights: np.ndarray, rows: int) -> list[_Block]:
    blocks = []
    for start in range(0, len(samples), rows):
        given = slice(start, min(start + rows, len(samples)))
        low, high = int(samples[given].min()), int(samples[given].max()) + 1
        matrix = np.zeros((given.stop - start, high - low))
        np.add.at(matrix, (np.arange(len(matrix))[:, None], samples[given] - low), weights[given])
        blocks.append(_Block(given, slice(low, high), torch.from_numpy(matrix).float()))
    return blocks
