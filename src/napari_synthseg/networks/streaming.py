"""The default network as inference runs it: the same sums as its `forward`, streamed along the first axis.

A slab at a time stays in the processor's cache, and each layer covers only as much of the halo as the next one needs.
"""

import copy
from collections.abc import Callable
from functools import partial
from itertools import product

import torch
from torch import Tensor, nn

from napari_synthseg.networks.planes import Planes, Spans, coarser, finer, grown, within
from napari_synthseg.networks.unet import FoldedUNet, activated

_CONVOLUTION_SETTINGS = "weight", "bias", "padding", "stride", "dilation", "groups"


def turned_copy(network: FoldedUNet, turn: Callable[[Tensor], Tensor], dtype: torch.dtype) -> FoldedUNet:
    """A copy for `stream_logits` whose kernels have their last two axes turned, which spares turning the scan."""
    network = copy.deepcopy(network).to(dtype).requires_grad_(False)
    block = network.block, network.block
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            assert layer.bias is not None
            layer.padding = (0,) * network.dimensions
            weight = turn(layer.weight)
            # The channels at both ends are the voxels of a block, which turn too.
            if layer is network.stem:
                weight = turn(weight.movedim(1, -1).unflatten(-1, (-1, *block))).flatten(-3).movedim(-1, 1)
            if layer is network.head:
                weight = turn(weight.movedim(0, -1).unflatten(-1, (-1, *block))).flatten(-3).movedim(-1, 0)
                layer.bias.data = turn(layer.bias.view(-1, *block)).flatten()
            if layer in network.up:  # it gives two cells along x, since adding along short rows is slow
                weight, layer.bias.data = torch.cat([weight, weight]), layer.bias.repeat(2)
            layer.weight.data = weight.contiguous(memory_format=network.layout)
            if weight.is_cpu and torch.backends.mkldnn.is_available():
                # Left to itself, torch gives thin slabs in float32 to a convolution of its own that is far slower.
                settings = {name: getattr(layer, name) for name in _CONVOLUTION_SETTINGS}
                layer.forward = partial(torch.mkldnn_convolution, **settings)  # type: ignore[method-assign]
    return network


def folded_greys(greys: Tensor, block: int, dtype: torch.dtype) -> Planes:
    """The network's input, for greys with as many axes as it has dimensions."""
    offsets = list(product(range(block), repeat=greys.ndim))

    def fold(box: Spans) -> Tensor:
        voxels, cells = finer(box, block), greys.new_empty(*map(len, box), len(offsets), dtype=dtype)
        for channel, offset in enumerate(offsets):  # several times faster than one permuted copy
            cells[..., channel] = greys[
                *(slice(a.start + b, a.stop, block) for a, b in zip(voxels, offset, strict=True))
            ]
        return cells

    return Planes([length // block for length in greys.shape], fold)


def unfolded(values: Tensor, box: Spans, block: int) -> Tensor:
    """Values of shape (any, voxel of a block, cell of the box) as (any, *voxels)."""
    axes = len(box)
    blocks = values.view(-1, *[block] * axes, *map(len, box))
    blocks = blocks.permute(0, *(place for axis in range(axes) for place in (1 + axes + axis, 1 + axis)))
    return blocks.reshape(-1, *map(len, finer(box, block)))


def stream_logits(network: FoldedUNet, greys: Planes) -> Callable[[Spans], Tensor]:
    """A function that gives (phase, voxel of a block, cell) for boxes of cells, in the order that `Planes` needs."""
    features = Planes(greys.shape, lambda box: activated(_apply(network.stem, greys.read(grown(box, 1)))))
    skips = []
    for down, encode in zip(network.down, network.encode, strict=True):
        skips.append(features)
        features = _residual(encode, _halved(down, features))
    features = _residual(network.bottom, features)
    for up, decode, skip in zip(reversed(network.up), reversed(network.decode), reversed(skips), strict=True):
        features = _residual(decode, _joined(up, features, skip))
    head, bias = network.head.weight.flatten(1), network.head.bias
    assert bias is not None

    def logits(box: Spans) -> Tensor:
        # With the cells last, a softmax over the phases runs along whole rows.
        cells = features.compute(box).flatten(end_dim=-2)
        return torch.addmm(bias[:, None], head, cells.T).view(network.phases, -1, len(cells))

    return logits


def _apply(convolution: nn.Module, features: Tensor) -> Tensor:
    result: Tensor = convolution(features[None].movedim(-1, 1))
    return result.movedim(1, -1)[0]


def _halved(down: nn.Module, source: Planes) -> Planes:
    def compute(box: Spans) -> Tensor:
        return activated(_apply(down, source.read(finer(box, 2), keep=True)))  # the way up reads it again

    return Planes([length // 2 for length in source.shape], compute)


def _residual(convolution: nn.Module, source: Planes) -> Planes:
    def compute(box: Spans) -> Tensor:
        features = source.read(grown(box, 1))
        return activated(_apply(convolution, features)).add_(features[within(box, grown(box, 1))])

    return Planes(source.shape, compute)


def _joined(up: nn.Module, coarse: Planes, skip: Planes) -> Planes:
    def compute(box: Spans) -> Tensor:
        *rows, _ = cells = coarser(box, 2)
        raised = _apply(up, coarse.read(cells))  # first, since it asks more of the skip than this does
        pairs = skip.read(box).reshape(*(count for span in rows for count in (len(span), 2)), -1)
        raised = raised.reshape(*(count for span in rows for count in (len(span), 1)), -1)
        return (pairs + raised).reshape(*map(len, box), -1)

    return Planes(skip.shape, compute, step=2)
