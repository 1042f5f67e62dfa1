"""Brush strokes on a scan of any size. Only the tiles that hold paint exist."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Box, Shape, Volume
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.workflow.paint_store import TILE, PaintStore, Place, fill_store

_BLANK = np.zeros((TILE, TILE), np.uint8)
_UNCHANGED = np.arange(256, dtype=np.uint8)


class Paint(LazyArray):
    """Labels in uint8 that can be written through integers and slices.

    A write replaces tiles and never changes one, so a snapshot costs nothing and is safe on another thread. The `tiles`
    in memory hide those of the `store` on disk, whose labels are read as `numbers[label]`.
    """

    def __init__(
        self,
        shape: Shape,
        tiles: Mapping[Place, np.ndarray] | None = None,
        store: PaintStore | None = None,
        numbers: np.ndarray = _UNCHANGED,
    ) -> None:
        super().__init__("The paint", shape, np.dtype(np.uint8), self._gather)
        self.tiles, self.store, self.numbers = dict(tiles or {}), store, numbers
        self._stored = store.places if store else frozenset()
        self._snapshot: Paint | None = None

    @property
    def blank(self) -> bool:
        return not (self.tiles or self._stored)

    def copy(self) -> Paint:
        return Paint(self.shape, self.tiles, self.store, self.numbers)

    def snapshot(self) -> Paint:
        """A copy, which is the same object for as long as nothing is painted."""
        if self._snapshot is None:
            self._snapshot = self.copy()
        return self._snapshot

    def tile(self, place: Place) -> np.ndarray:
        if (tile := self.tiles.get(place)) is not None:
            return tile
        return self.numbers.take(self.store.tile(place)) if self.store and place in self._stored else _BLANK

    def boxes(self) -> list[Box]:
        """Boxes that do not overlap, and hold all the paint."""
        return [self._box(place) for place in sorted(self._stored | self.tiles.keys())]

    def holds(self, label: int) -> bool:
        """A label that was imported counts, even if it has all been painted over."""
        imported = self.store is not None and label in self.numbers[self.store.labels]
        return imported or any((tile == label).any() for tile in self.tiles.values())

    def renumbered(self, numbers: np.ndarray) -> Paint:
        """With each label replaced by `numbers[label]`."""
        paint = Paint(self.shape, None, self.store, numbers[self.numbers])
        for place, tile in self.tiles.items():
            paint._put(place, numbers[tile])
        return paint

    def with_strokes(self, before: Paint, after: Paint) -> Paint:
        """With whatever was painted or erased between two snapshots of other paint."""
        paint = self.copy()
        for place in before.tiles.keys() | after.tiles.keys():
            if before.tiles.get(place) is not after.tiles.get(place):
                new = after.tile(place)
                paint._put(place, np.where(new != before.tile(place), new, self.tile(place)))
        return paint

    def __reduce__(self) -> Any:
        return Paint, (self.shape, self.tiles, self.store, self.numbers)

    def __setitem__(self, key: Any, values: Any) -> None:
        indices = [*(key if isinstance(key, tuple) else [key]), *[slice(None)] * 3][:3]
        chosen = [range(length)[index] for length, index in zip(self.shape, indices, strict=True)]
        spans = [span if isinstance(span, range) else range(span, span + 1) for span in chosen]
        if any(span.step != 1 for span in spans):
            raise IndexError(f"Paint cannot be written in steps, as in {key}")
        block = np.broadcast_to(values, [len(span) for span in chosen if isinstance(span, range)])
        block = block.reshape([len(span) for span in spans])
        for place, in_tile, in_block in _overlaps(spans):
            tile = self.tile(place).copy()
            tile[in_tile] = block[in_block]
            self._put(place, tile)
        self._snapshot = None

    def _put(self, place: Place, tile: np.ndarray) -> None:
        if tile.any() or place in self._stored:
            self.tiles[place] = tile
        else:
            self.tiles.pop(place, None)

    def _gather(self, box: Box) -> np.ndarray:
        spans = [range(span.start, span.stop) for span in box]
        block = np.zeros([len(span) for span in spans], np.uint8)
        for place, in_tile, in_block in _overlaps(spans):
            if (tile := self.tile(place)) is not _BLANK:
                block[in_block] = tile[in_tile]
        return block[:: box[0].step, :: box[1].step, :: box[2].step]

    def _box(self, place: Place) -> Box:
        z, y, x = place[0], place[1] * TILE, place[2] * TILE
        return slice(z, z + 1), slice(y, min(y + TILE, self.shape[1])), slice(x, min(x + TILE, self.shape[2]))


def paint_from(source: Volume, numbers: Mapping[int, int], old: Paint, box: Box | None = None) -> Job[Paint]:
    """`old`, with a volume laid over it: a whole one, or one image in a box. Values not in `numbers` change nothing."""

    def laid_over(z: int, under: np.ndarray) -> np.ndarray:
        values = source.read((slice(z, z + 1), slice(None), slice(None))).reshape(under.shape)
        for value, label in numbers.items():
            under[values == value] = label
        return under

    def tiles() -> Iterator[tuple[Place, np.ndarray]]:
        for z in range(old.shape[0]):
            plane = laid_over(z, old[z])
            for (_, row, column), in_tile, in_plane in _overlaps([range(1), *map(range, plane.shape)]):
                tile = _BLANK.copy()
                tile[in_tile] = plane[in_plane[1:]]
                yield (z, row, column), tile

    if source.shape[0] > 1:
        return Paint(old.shape, store=(yield from fill_store(tiles(), old.shape[0])))
    yield Progress("Importing", 0, 0)
    paint = old.copy()
    paint[box or 0] = laid_over(0, old[box or 0])
    return paint


def _overlaps(spans: list[range]) -> Iterator[tuple[Place, tuple[slice, slice], tuple[int, slice, slice]]]:
    """Each tile that a block meets, and their common part as it lies in the tile and in the block."""
    for z, (row, tile_y, block_y), (column, tile_x, block_x) in product(spans[0], _cuts(spans[1]), _cuts(spans[2])):
        yield (z, row, column), (tile_y, tile_x), (z - spans[0].start, block_y, block_x)


def _cuts(span: range) -> Iterator[tuple[int, slice, slice]]:
    for index in range(span.start // TILE, -(-span.stop // TILE)):
        low, high = max(span.start, index * TILE), min(span.stop, (index + 1) * TILE)
        yield index, slice(low - index * TILE, high - index * TILE), slice(low - span.start, high - span.start)
