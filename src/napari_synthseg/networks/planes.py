"""A layer's output that is computed as it is asked for, a few planes at a time, and forgotten once it is used."""

from collections.abc import Callable, Sequence

from torch import Tensor

type Spans = tuple[range, ...]
"""A box on a layer's grid. It may reach beyond the grid."""


def grown(box: Spans, cells: int) -> Spans:
    return tuple(range(span.start - cells, span.stop + cells) for span in box)


def coarser(box: Spans, factor: int) -> Spans:
    """The cells of a coarser grid that hold a box."""
    return tuple(range(span.start // factor, -(-span.stop // factor)) for span in box)


def finer(box: Spans, factor: int) -> Spans:
    return tuple(range(span.start * factor, span.stop * factor) for span in box)


def common(box: Spans, other: Spans) -> Spans:
    return tuple(range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, other, strict=True))


def within(box: Spans, outer: Spans) -> tuple[slice, ...]:
    """Where a box lies in an array that holds `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, outer, strict=True))


class Planes:
    """`compute` gives the features of a box within the grid, with the channels last.

    Boxes must be asked for in order along the first axis, and lie within the first box along the others. Those that
    `compute` gets start and end on multiples of `step`.
    """

    def __init__(self, shape: Sequence[int], compute: Callable[[Spans], Tensor], step: int = 1) -> None:
        self.shape, self.compute, self._step = tuple(shape), compute, step
        self._slabs: list[tuple[Spans, Tensor]] = []

    def read(self, box: Spans, *, keep: bool = False) -> Tensor:
        """It is 0 beyond the grid, as a convolution pads it. Earlier planes are dropped unless `keep`."""
        real = common(box, tuple(map(range, self.shape)))
        planes, *across = finer(coarser(real, self._step), self._step)
        done, *across = self._slabs[-1][0] if self._slabs else (range(planes.start), *across)
        if done.stop < planes.stop:
            more = range(done.stop, planes.stop), *across
            self._slabs.append((more, self.compute(more)))
        if not keep:
            self._slabs = [(held, slab) for held, slab in self._slabs if held[0].stop > real[0].start]
        for held, slab in self._slabs:
            if common(box, held) == box:
                return slab[within(box, held)]
        newest = self._slabs[-1][1]
        features = newest.new_empty(*map(len, box), newest.shape[-1])
        for axis, inner in enumerate(within(real, box)):
            for start, stop in (0, inner.start), (inner.stop, len(box[axis])):
                if start < stop:
                    features.narrow(axis, start, stop - start).zero_()
        for held, slab in self._slabs:
            if (part := common(real, held))[0]:
                features[within(part, box)] = slab[within(part, held)]
        return features
