"""A slab as runs of one value along x, which are far fewer than its voxels, and the pieces that they join into."""

from typing import NamedTuple, Self

import numba
import numpy as np


class Runs(NamedTuple):
    """`starts` are places in the flattened slab, and end with its size."""

    values: np.ndarray
    starts: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def of(cls, slab: np.ndarray) -> Self:
        changes = np.ones(slab.size + 1, bool)
        np.not_equal(slab[..., 1:], slab[..., :-1], out=changes[:-1].reshape(slab.shape)[..., 1:])
        starts = np.flatnonzero(changes)
        return cls(slab.ravel()[starts[:-1]], starts, slab.shape)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def places(self, first_slice: int) -> np.ndarray:
        """The (z, y, x) of each run's first voxel."""
        z, y, x = np.unravel_index(self.starts[:-1], self.shape)
        return np.column_stack([z + first_slice, y, x])

    def section(self, z: int) -> np.ndarray:
        """The voxels of one slice."""
        area = self.shape[1] * self.shape[2]
        first, last = np.searchsorted(self.starts, [z * area, (z + 1) * area])
        return self.values[first:last].repeat(np.diff(self.starts[first : last + 1])).reshape(self.shape[1:])

    def pieces(self, *, planar: bool) -> Self:
        """The same runs, numbered from 1 so that those of one value which share a face are alike. 0 stays 0."""
        return self._replace(values=_number_pieces(self.values, self.starts, self.shape[1], self.shape[2], planar))


@numba.njit(nogil=True, cache=True)
def _number_pieces(values: np.ndarray, starts: np.ndarray, height: int, width: int, planar: bool) -> np.ndarray:
    parents = np.arange(len(values), dtype=np.int32)
    _join(parents, values, starts, width, height * width)
    if not planar:
        _join(parents, values, starts, height * width, starts[-1])
    pieces, count = np.zeros(len(values), np.int32), 0
    for run in range(len(values)):
        if values[run]:  # a parent always comes before its children
            count += parents[run] == run
            pieces[run] = count if parents[run] == run else pieces[parents[run]]
    return pieces


@numba.njit(nogil=True, cache=True)
def _join(parents: np.ndarray, values: np.ndarray, starts: np.ndarray, step: int, period: int) -> None:
    """Unite runs with those `step` voxels before them. The first `step` voxels of each `period` have no neighbours."""
    other = origin = 0
    for run in range(len(values)):
        if starts[run] >= origin + period:
            origin += period
        if starts[run] < origin + step or not values[run]:
            continue
        while starts[other + 1] <= starts[run] - step:
            other += 1
        for neighbour in range(other, run):
            if starts[neighbour] >= starts[run + 1] - step:
                break
            if values[neighbour] == values[run]:
                one, two = _root(parents, run), _root(parents, neighbour)
                parents[max(one, two)] = min(one, two)


@numba.njit(nogil=True, cache=True, inline="always")
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run
