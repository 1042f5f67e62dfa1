"""Cutting patches: at random places, and turned in every way that MultiView turns the scan."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from napari_synthseg.fitting.windows import Window
from napari_synthseg.volumes import Shape

_ZOOM = 0.15  # the deviation of its logarithm. Each axis is stretched by half as much again.


def cut(arrays: Sequence[np.ndarray], patch: Shape, rng: np.random.Generator, *, turn: bool) -> list[np.ndarray]:
    """The same random patch of each array, mirrored at random, and with `turn` also transposed in the plane.

    Arrays that are too small are mirrored outwards.
    """
    spare = np.subtract(arrays[0].shape, patch)
    box = tuple(slice(start, start + edge) for start, edge in zip(rng.integers(spare.clip(0) + 1), patch, strict=True))
    padding = [(0, max(-length, 0)) for length in spare]
    mirrored = tuple(np.flatnonzero(rng.random(3) < 0.5).tolist())
    order = (0, 2, 1) if turn and rng.random() < 0.5 else (0, 1, 2)
    pieces = [np.pad(array[box], padding, mode="symmetric") if spare.min() < 0 else array[box] for array in arrays]
    return [np.flip(piece, mirrored).transpose(order) for piece in pieces]


def warped(window: Window, patch: Shape, rng: np.random.Generator, *, turn: bool) -> list[np.ndarray]:
    """A random 2D patch of the greys and the labels: mirrored, stretched, and with `turn` at any angle."""
    angle = rng.uniform(0, 2 * math.pi) if turn else 0
    rotation = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    stretch = rng.lognormal(0, _ZOOM) * rng.lognormal(0, _ZOOM / 2, 2) * rng.choice([-1, 1], 2)
    # torch takes x before y, and runs each from -1 to 1.
    part, whole = np.array(patch[:0:-1]), np.array(window.greys.shape[:0:-1])
    shift = rng.uniform(-1, 1, 2) * (1 - part / whole).clip(0)
    matrix = np.column_stack([rotation * stretch * part / whole[:, None], shift])
    grid = functional.affine_grid(torch.tensor(matrix[None], dtype=torch.float32), [1, *patch], align_corners=False)

    def sampled(array: np.ndarray, mode: str) -> np.ndarray:
        image = torch.tensor(array[None], dtype=torch.float32)
        return functional.grid_sample(image, grid, mode, "reflection", False)[0].numpy().astype(array.dtype)

    return [sampled(window.greys, "bicubic"), sampled(window.labels, "nearest")]
