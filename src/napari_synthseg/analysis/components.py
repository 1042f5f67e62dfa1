"""Connected objects in a volume of any size: pieces are labelled slab by slab, and joined across the cuts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage.measure import label

from napari_synthseg.analysis.passes import runs, slab_boxes, slab_depth
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.volume import Array, Box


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

    def pieces_in(box: Box) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        codes = specimen.volume.read(box)
        values = codes if regions is None else regions[box]
        return codes, values, *_label(values, specimen.planar)

    records = [np.zeros((1, 8), np.int64)]  # the outside's
    bases, joins, total = [], [np.zeros((2, 0), np.int64)], 0
    below: tuple[np.ndarray, np.ndarray] | None = None
    for box in boxes:
        codes, values, pieces, count = pieces_in(box)
        records.append(_record_pieces(pieces, count, codes, box[0].start))
        if below and not specimen.planar:
            joined = (values[0] == below[0]) & (values[0] > 0)
            links = coo_array((joined[joined], (below[1][joined], pieces[0][joined] + total)), shape=(2**31, 2**31))
            links.sum_duplicates()
            joins.append(np.array(links.coords))
        below = values[-1].copy(), pieces[-1] + total
        bases.append(total)
        total += count
        yield Progress("Finding objects", box[0].stop, shape[0])

    pairs = np.hstack(joins)
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(total + 1, total + 1))
    count, owner = connected_components(graph, directed=False)
    merged = _merge_records(np.vstack(records).T, owner, count)

    @lru_cache(maxsize=3)
    def ids_in(slab: int) -> np.ndarray:
        *_, pieces, count = pieces_in(boxes[slab])
        ids: np.ndarray = np.r_[np.int32(0), owner[bases[slab] + 1 :][:count]][pieces]
        return ids

    def load(box: Box) -> np.ndarray:
        places = (divmod(z, slab_depth(shape)) for z in range(shape[0])[box[0]])
        return np.stack([ids_in(slab)[z, box[1], box[2]] for slab, z in places])

    ids = LazyArray("The labels", shape, np.dtype("i4"), load)
    return Components(ids, merged[:, 0].astype(np.uint8), merged[:, 1], merged[:, 2:5], merged[:, 5:8])


def _label(values: np.ndarray, planar: bool) -> tuple[np.ndarray, int]:
    if not planar:
        pieces, count = label(values, connectivity=1, return_num=True)
        return pieces, count
    pieces, total = np.empty(values.shape, np.int32), 0
    for z, image in enumerate(values):
        found, count = label(image, connectivity=1, return_num=True)
        pieces[z] = np.where(found > 0, found + total, 0)
        total += count
    return pieces, total


def _record_pieces(pieces: np.ndarray, count: int, codes: np.ndarray, first_slice: int) -> np.ndarray:
    piece, first, length = runs(pieces, first_slice)
    z, y, x = first.T
    columns = codes[z - first_slice, y, x].astype(int), length, z, y, x, z, y, x + length - 1
    return _merge_records(columns, piece, count + 1)[1:]


def _merge_records(columns: Iterable[np.ndarray], owner: np.ndarray, count: int) -> np.ndarray:
    """A row for each owner of some parts: its code, voxels, lowest z, y and x, and highest z, y and x."""
    records = np.zeros((8, count), np.int64)
    records[2:5] = 2**31
    merges = np.maximum, np.add, *[np.minimum] * 3, *[np.maximum] * 3
    for merge, merged, column in zip(merges, records, columns, strict=True):
        merge.at(merged, owner, column)
    return records.T
