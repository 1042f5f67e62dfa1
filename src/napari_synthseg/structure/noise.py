"""Smooth random fields."""

import numpy as np

from napari_synthseg.structure.compiled import Field, Floats, Ints, compiled

PITCH = 1.3  # between the white-noise samples, in sigmas: close enough for their grid not to show
TAPS = 6


def smooth_noise(shape: tuple[int, ...], sigma: Floats, rng: np.random.Generator) -> Field:
    """White noise under a Gaussian of `sigma` voxels along each axis, with mean 0 and variance 1.

    The noise is drawn on a grid as coarse as `sigma` allows, so the cost does not grow with it.
    """
    kernels = [_kernel(length, max(width, 0.5), rng) for length, width in zip(shape, sigma, strict=True)]
    field = rng.standard_normal([starts[-1] + weights.shape[1] for starts, weights in kernels], dtype=np.float32)
    for axis in (2, 1, 0):
        before, after = field.shape[:axis], field.shape[axis + 1 :]
        rows = field.reshape(int(np.prod(before)), field.shape[axis], -1)
        field = np.zeros((*before, shape[axis], *after), np.float32)  # numpy asks for large pages, and numba does not
        _resample(rows, *kernels[axis], field.reshape(len(rows), shape[axis], -1))
    return field


def _kernel(length: int, sigma: float, rng: np.random.Generator) -> tuple[Ints, Field]:
    if length == 1:
        return np.zeros(1, np.int64), np.ones((1, 1), np.float32)
    position = np.arange(length) / (PITCH * sigma) + rng.random()
    distance = PITCH * (np.arange(TAPS) - (TAPS / 2 - 1) - position[:, None] % 1)
    weights = np.exp(-(distance**2) / 2)
    return position.astype(np.int64), (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)


@compiled
def _resample(rows: Field, starts: Ints, weights: Field, out: Field) -> None:
    for a in range(rows.shape[0]):
        for i in range(len(starts)):
            for tap in range(weights.shape[1]):
                weight, j = weights[i, tap], starts[i] + tap
                for b in range(rows.shape[2]):
                    out[a, i, b] += weight * rows[a, j, b]
