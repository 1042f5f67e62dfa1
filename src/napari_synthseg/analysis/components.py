"""Connected objects in a volume of any size: pieces are labelled slab by slab, and joined across the cuts."""

from dataclasses import dataclass
from functools import lru_cache

import numba
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from napari_synthseg.analysis.passes import slab_boxes, slab_depth
from napari_synthseg.analysis.runs import Runs
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.volume import Array, Box, Shape

_RECORD = np.dtype([("voxels", "i8"), ("low", "i4", 3), ("high", "i4", 3), ("code", "u1")])


@dataclass(frozen=True, eq=False)
class Components:
    """`ids` numbers the objects from 1, lazily. The other arrays have a row for each id, and row 0 is the outside.

    `low` and `high` are the first and last voxel that an object reaches along z, y and x.
    """

    ids: Array
    code: np.ndarray
    voxels: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def count(self) -> int:
        return len(self.code) - 1

    def spans(self, code: int, axis: int) -> bool:
        """Whether one object of a phase reaches from the sample's first voxels along an axis to its last."""
        low, high = self.low[1:, axis], self.high[1:, axis]
        return bool(((self.code[1:] == code) & (low == low.min()) & (high == high.max())).any())

    def recoded(self, values: np.ndarray) -> Array:
        """A lazy array in which each object's voxels have its entry of `values`."""
        depth, height, width = self.ids.shape
        return LazyArray("The labels", (depth, height, width), values.dtype, lambda box: values[self.ids[box]])


def find_components(specimen: Specimen, regions: Array | None = None) -> Job[Components]:
    """Voxels of one phase that share a face are one object, unless `regions` gives them different values."""
    shape, boxes = specimen.volume.shape, list(slab_boxes(specimen.volume.shape))

    def runs_in(box: Box) -> tuple[np.ndarray, Runs, Runs]:
        codes = specimen.volume.read(box)
        runs = Runs.of(codes if regions is None else regions[box])
        return codes, runs, runs.pieces(planar=specimen.planar)

    records = [np.zeros(1, _RECORD)]  # the outside's
    bases, joins, total = [], [np.zeros((2, 0), np.int64)], 0
    below: tuple[np.ndarray, np.ndarray] | None = None
    for box in boxes:
        codes, runs, pieces = runs_in(box)
        records.append(np.zeros(pieces.values.max(), _RECORD))
        _record_pieces(records[-1], pieces.values, pieces.starts, codes, box[0].start)
        if below and not specimen.planar:
            joins.append(_links(*below, runs.section(0), pieces.section(0) + total))
        below = runs.section(len(codes) - 1), pieces.section(len(codes) - 1) + total
        bases.append(total)
        total += len(records[-1])
        yield Progress("Finding objects", box[0].stop, shape[0])

    pairs = np.hstack(joins)
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(total + 1, total + 1))
    count, owner = connected_components(graph, directed=False)
    merged = np.zeros(count, _RECORD)
    for part, base in zip(records[1:], bases, strict=True):
        _merge_records(merged, part, owner[base + 1 :])

    @lru_cache(maxsize=3)
    def ids_in(slab: int) -> Runs:
        *_, pieces = runs_in(boxes[slab])
        return pieces._replace(values=owner[bases[slab] + pieces.values] * (pieces.values > 0))

    def load(box: Box) -> np.ndarray:
        places = (divmod(z, slab_depth(shape)) for z in range(shape[0])[box[0]])
        return np.stack([ids_in(slab).section(z)[box[1:]] for slab, z in places])

    ids = LazyArray("The labels", shape, np.dtype("i4"), load)
    return Components(ids, merged["code"], merged["voxels"], merged["low"], merged["high"])


def _links(values: np.ndarray, pieces: np.ndarray, next_values: np.ndarray, next_pieces: np.ndarray) -> np.ndarray:
    """The pairs of pieces that meet across a cut, as two rows."""
    pairs = ((pieces.astype(np.int64) << 32) | next_pieces)[(values == next_values) & (values > 0)]
    return np.array(np.divmod(np.unique(pairs[np.diff(pairs, prepend=0) != 0]), 2**32))


@numba.njit(nogil=True, cache=True)
def _record_pieces(
    records: np.ndarray, pieces: np.ndarray, starts: np.ndarray, codes: np.ndarray, first_slice: int
) -> None:
    z = y = x = 0
    for run in range(len(pieces)):
        length = starts[run + 1] - starts[run]
        if pieces[run]:
            at = first_slice + z
            _absorb(records[pieces[run] - 1], codes[z, y, x], length, (at, y, x), (at, y, x + length - 1))
        x += length
        if x == codes.shape[2]:
            z, y, x = (z + 1, 0, 0) if y + 1 == codes.shape[1] else (z, y + 1, 0)


@numba.njit(nogil=True, cache=True)
def _merge_records(merged: np.ndarray, parts: np.ndarray, owners: np.ndarray) -> None:
    for index, part in enumerate(parts):
        _absorb(merged[owners[index]], part["code"], part["voxels"], part["low"], part["high"])


@numba.njit(nogil=True, cache=True)
def _absorb(record: np.void, code: int, voxels: int, low: Shape, high: Shape) -> None:
    for axis in range(3):
        record["low"][axis] = min(record["low"][axis], low[axis]) if record["voxels"] else low[axis]
        record["high"][axis] = max(record["high"][axis], high[axis])
    record["code"] = code
    record["voxels"] += voxels
