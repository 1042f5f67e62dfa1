"""Brush strokes on a scan of any size. Only the tiles that hold paint exist."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Box, Shape, Volume
from napari_synthseg.volumes.lazy import LazyArray

TILE = 256

Place: TypeAlias = tuple[int, int, int]  # a tile's slice, row and column


class Paint(LazyArray):
    """Labels in uint8 that can be written through integers and slices.

    A write replaces tiles and never changes one, so a snapshot costs nothing and is safe on another thread.
    """

    def __init__(self, shape: Shape, tiles: Mapping[Place, np.ndarray] | None = None) -> None:
        super().__init__("The paint", shape, np.dtype(np.uint8), self._gather)
        self.tiles = dict(tiles or {})
        self._snapshot: Paint | None = None

    def snapshot(self) -> "Paint":
        """A copy, which is the same object for as long as nothing is painted."""
        if self._snapshot is None:
            self._snapshot = Paint(self.shape, self.tiles)
        return self._snapshot

    def boxes(self) -> list[Box]:
        """Boxes that do not overlap, and hold all the paint."""
        return [self._box(place) for place in sorted(self.tiles)]

    def holds(self, label: int) -> bool:
        return any((tile == label).any() for tile in self.tiles.values())

    def renumbered(self, numbers: np.ndarray) -> "Paint":
        """With each label replaced by `numbers[label]`."""
        tiles = ((place, numbers[tile]) for place, tile in self.tiles.items())
        return Paint(self.shape, {place: tile for place, tile in tiles if tile.any()})

    def under(self, other: "Paint") -> "Paint":
        """With other paint on top."""
        both = self.tiles.keys() & other.tiles.keys()
        mixed = {place: np.where(other.tiles[place], other.tiles[place], self.tiles[place]) for place in both}
        return Paint(self.shape, self.tiles | other.tiles | mixed)

    def __reduce__(self) -> Any:
        return Paint, (self.shape, self.tiles)

    def __setitem__(self, key: Any, values: Any) -> None:
        indices = [*(key if isinstance(key, tuple) else [key]), *[slice(None)] * 3][:3]
        chosen = [range(length)[index] for length, index in zip(self.shape, indices, strict=True)]
        spans = [span if isinstance(span, range) else range(span, span + 1) for span in chosen]
        if any(span.step != 1 for span in spans):
            raise IndexError(f"Paint cannot be written in steps, as in {key}")
        block = np.broadcast_to(values, [len(span) for span in chosen if isinstance(span, range)])
        block = block.reshape([len(span) for span in spans])
        for place, in_tile, in_block in _overlaps(spans):
            tile = self.tiles[place].copy() if place in self.tiles else np.zeros((TILE, TILE), np.uint8)
            tile[in_tile] = block[in_block]
            if tile.any():
                self.tiles[place] = tile
            else:
                self.tiles.pop(place, None)
        self._snapshot = None

    def _gather(self, box: Box) -> np.ndarray:
        spans = [range(span.start, span.stop) for span in box]
        block = np.zeros([len(span) for span in spans], np.uint8)
        for place, in_tile, in_block in _overlaps(spans):
            if (tile := self.tiles.get(place)) is not None:
                block[in_block] = tile[in_tile]
        return block[:: box[0].step, :: box[1].step, :: box[2].step]

    def _box(self, place: Place) -> Box:
        z, y, x = place[0], place[1] * TILE, place[2] * TILE
        return slice(z, z + 1), slice(y, min(y + TILE, self.shape[1])), slice(x, min(x + TILE, self.shape[2]))


def paint_from(source: Volume, numbers: Mapping[int, int], shape: Shape, box: Box) -> Job[Paint]:
    """Paint of that shape, with a volume laid into a box of it. Values that `numbers` lacks stay unpainted."""
    paint = Paint(shape)
    extent = [span.stop - span.start for span in box]
    for z in range(source.shape[0]):
        values = source.read((slice(z, z + 1), slice(None), slice(None)))
        labels = np.zeros(values.shape, np.uint8)
        for value, label in numbers.items():
            labels[values == value] = label
        if source.shape[0] == 1:  # one image may stand along any axis
            paint[box] = labels.reshape(extent)
        else:
            paint[z] = labels[0]
        yield Progress("Importing", z + 1, source.shape[0])
    return paint


def _overlaps(spans: list[range]) -> Iterator[tuple[Place, tuple[slice, slice], tuple[int, slice, slice]]]:
    """Each tile that a block meets, and their common part as it lies in the tile and in the block."""
    for z, (row, tile_y, block_y), (column, tile_x, block_x) in product(spans[0], _cuts(spans[1]), _cuts(spans[2])):
        yield (z, row, column), (tile_y, tile_x), (z - spans[0].start, block_y, block_x)


def _cuts(span: range) -> Iterator[tuple[int, slice, slice]]:
    for index in range(span.start // TILE, -(-span.stop // TILE)):
        low, high = max(span.start, index * TILE), min(span.stop, (index + 1) * TILE)
        yield index, slice(low - index * TILE, high - index * TILE), slice(low - span.start, high - span.start)
