"""Showing each batch several times, mirrored. Fresh ones teach hardly more, and would take a fifth of the time."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

type Batch = tuple[Tensor, Tensor]

_MIRRORS = ((-1,), (-2, -3))
_WAITING = 12  # echoes that are held back, so that one seldom follows its original closely


class Echo:
    def __init__(self, fresh: Callable[[], Batch], rng: np.random.Generator) -> None:
        self._fresh, self._rng = fresh, rng
        self._waiting: list[tuple[Batch, tuple[int, ...]]] = []

    def __call__(self) -> Batch:
        if len(self._waiting) > _WAITING:
            (images, labels), axes = self._waiting.pop(self._rng.integers(len(self._waiting)))
            return images.flip(axes), labels.flip(axes)
        batch = self._fresh()
        self._waiting += [(batch, axes) for axes in _MIRRORS]
        return batch
