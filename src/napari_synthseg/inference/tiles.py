"""Tile coordinates, apart from any array."""

import math
from itertools import product
from typing import NamedTuple

from napari_synthseg.volumes import Box, Shape


class Tile(NamedTuple):
    """`core` is the part of the result that a tile gives. `context` adds a halo of real neighbours, where any exist."""

    core: Box
    context: Box

    @property
    def inner(self) -> Box:
        """The core, in the context's coordinates."""
        return relative(self.core, self.context)


def whole(shape: Shape) -> Box:
    return slice(0, shape[0]), slice(0, shape[1]), slice(0, shape[2])


def box_shape(box: Box) -> Shape:
    z, y, x = (span.stop - span.start for span in box)
    return z, y, x


def relative(box: Box, origin: Box) -> Box:
    z, y, x = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, origin, strict=True))
    return z, y, x


def plan_tiles(shape: Shape, region: Box, *, edge: Shape, halo: Shape, stride: Shape) -> list[Tile]:
    """Cover a region with tiles whose cores are `edge` long, rounded up to the stride. The last may be shorter.

    Contexts start on multiples of the stride, so the network's coarse grids lie the same way in every tile and the
    result does not depend on the tiling.
    """
    axes = [_spans(*along) for along in zip(shape, region, edge, halo, stride, strict=True)]
    return [Tile((z[0], y[0], x[0]), (z[1], y[1], x[1])) for z, y, x in product(*axes)]


def _spans(length: int, wanted: slice, edge: int, halo: int, stride: int) -> list[tuple[slice, slice]]:
    step = math.ceil(edge / stride) * stride
    spans = []
    for start in range(wanted.start, wanted.stop, step):
        stop = min(start + step, wanted.stop)
        low, high = (start - halo) // stride * stride, math.ceil((stop + halo) / stride) * stride
        spans.append((slice(start, stop), slice(max(low, 0), min(high, length))))
    return spans
