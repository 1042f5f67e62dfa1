"""Cutting patches: at random places, and turned in every way that MultiView turns the scan."""

from collections.abc import Sequence

import numpy as np

from napari_synthseg.volumes import Shape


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
