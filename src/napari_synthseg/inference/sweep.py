"""The papers' inference: windows of one size on a fixed grid, averaged where they overlap."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.inference.tiles import box_shape, relative
from napari_synthseg.networks.device import slab_voxels
from napari_synthseg.networks.network import Network
from napari_synthseg.volumes import Box

_LEAST_VOXELS = 64**3  # at once
_HEAVIER = 8  # these networks work at full size, so a voxel takes about this many times the default's memory


def swept(network: Network, predict: Callable[[Tensor], Tensor], greys: np.ndarray, core: Box) -> Tensor:
    """The core's probabilities as (phase, z, y, x). `predict` gives those of a batch of windows.

    The grid starts at the first voxel, and greys are mirrored where a window reaches beyond them.
    """
    assert network.sweep
    edge, step, margin = network.sweep
    answers, steps = network.along_axes(edge - 2 * margin), network.along_axes(step)
    margins = network.along_axes(margin, flat=0)
    spans = [_answered(*along) for along in zip(greys.shape, core, answers, steps, strict=True)]
    beyond = [max(along[-1].stop - length, 0) for along, length in zip(spans, greys.shape, strict=True)]
    padding = [(before, before + after) for before, after in zip(margins, beyond, strict=True)]
    padded = torch.from_numpy(np.pad(greys, padding, mode="symmetric")).to(next(network.parameters()).device)

    def seen(box: Box) -> Tensor:
        return padded[tuple(slice(span.start, span.stop + 2 * more) for span, more in zip(box, margins, strict=True))]

    total = padded.new_zeros(network.phases, *box_shape(core))
    boxes: list[Box] = [(z, y, x) for z, y, x in product(*spans)]
    count = max(max(slab_voxels(padded.device) // _HEAVIER, _LEAST_VOXELS) // edge**network.dimensions, 1)
    for first in range(0, len(boxes), count):
        batch = boxes[first : first + count]
        for box, shares in zip(batch, predict(torch.stack([seen(box) for box in batch])), strict=True):
            z, y, x = (slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, core, strict=True))
            total[:, *relative((z, y, x), core)] += shares[:, *relative((z, y, x), box)]
    return total.div_(total.sum(0))  # each window adds 1 to a voxel


def _answered(length: int, wanted: slice, answer: int, step: int) -> list[slice]:
    """Of the fewest windows that cover an axis, those that touch the wanted part."""
    starts = range(0, math.ceil(max(length - answer, 0) / step) * step + 1, step)
    return [slice(start, start + answer) for start in starts if wanted.start - answer < start < wanted.stop]
