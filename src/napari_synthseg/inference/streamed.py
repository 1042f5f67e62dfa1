"""The default network's inference: all views side by side, a slab at a time."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.networks.device import inference_type, slab_voxels
from napari_synthseg.networks.planes import coarser, common, finer, within
from napari_synthseg.networks.streaming import folded_greys, stream_logits, turned_copy, unfolded
from napari_synthseg.networks.unet import FoldedUNet
from napari_synthseg.volumes import Box

Change = Callable[[Tensor], Tensor]


def streamed(network: FoldedUNet, turns: Sequence[Change], greys: np.ndarray, core: Box, summary: Change) -> Tensor:
    """The `summary` of the core's mean probabilities, as (any, z, y, x). Each of `turns` takes one view back."""
    device = network.head.weight.device
    copies = [turned_copy(network, turn, inference_type(device)) for turn in turns]
    padding = [
        (0, -length % step) for length, step in zip(greys.shape, network.along_axes(network.stride), strict=True)
    ]
    padded = np.pad(greys, padding, mode="symmetric") if np.any(padding) else np.require(greys, requirements=["C", "W"])
    placed = torch.from_numpy(padded).to(device)
    if network.dimensions == 3:
        return _stream(copies, placed, core, summary)
    return torch.stack([_stream(copies, image, core[1:], summary) for image in placed[core[0]]], dim=1)


def _stream(copies: list[FoldedUNet], greys: Tensor, core: Sequence[slice], summary: Change) -> Tensor:
    """Nothing here waits for the device, so a GPU's queue stays full."""
    block, stride = copies[0].block, copies[0].stride
    source = folded_greys(greys, block, copies[0].head.weight.dtype)
    views = [stream_logits(network, source) for network in copies]
    wanted = tuple(range(span.start, span.stop) for span in core)
    planes, *across = coarser(wanted, block)
    step = max(slab_voxels(greys.device) // (stride * math.prod(greys.shape[1:])), 1) * stride // block
    result = None
    for start in range(planes.start, planes.stop, step):
        cells = range(start, min(start + step, planes.stop)), *across
        shares = views[0](cells).softmax(0, dtype=torch.float32)
        for logits in views[1:]:
            shares += logits(cells).softmax(0, dtype=torch.float32)
        values, voxels = unfolded(summary(shares.div_(len(views))), cells, block), finer(cells, block)
        result = values.new_empty(len(values), *map(len, wanted)) if result is None else result
        part = common(voxels, wanted)
        result[:, *within(part, wanted)] = values[:, *within(part, voxels)]
    assert result is not None
    return result
