"""Euclidean distance to a phase, as far as it matters."""

import numpy as np
from numpy.typing import NDArray

from napari_synthseg.structure.compiled import Field, Floats, compiled


def distance_to(mask: NDArray[np.bool_], spacing: Floats, reach: float) -> Field:
    """Exact up to `reach`, and greater than `reach`, perhaps infinite, beyond it.

    For thin shells this is many times faster than a full distance transform.
    """
    squared = np.where(mask, np.float32(0), np.float32(np.inf))
    for axis, length in enumerate(mask.shape):
        costs = (np.arange(min(int(reach / spacing[axis]) + 1, length)) * spacing[axis]) ** 2
        stride = int(np.prod(mask.shape[axis + 1 :]))
        squared = _spread(squared.reshape(-1, length * stride), stride, costs.astype(np.float32))
    return np.sqrt(squared).reshape(mask.shape)


@compiled
def _spread(rows: Field, stride: int, costs: Field) -> Field:
    out = rows.copy()
    for row in range(len(rows)):
        for steps in range(1, len(costs)):
            shift = steps * stride
            _lower(out[row, shift:], rows[row, :-shift], costs[steps])
            _lower(out[row, :-shift], rows[row, shift:], costs[steps])
    return out


@compiled
def _lower(target: Field, source: Field, cost: float) -> None:
    for i in range(len(target)):
        target[i] = min(target[i], source[i] + cost)
