"""SingleView and MultiView: the mean of the network's probabilities over turns of its input about z."""

from contextlib import nullcontext
from functools import partial

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.inference.streamed import Change, streamed
from napari_synthseg.inference.sweep import swept
from napari_synthseg.inference.tiles import whole
from napari_synthseg.networks.device import inference_type
from napari_synthseg.networks.network import Network
from napari_synthseg.networks.unet import FoldedUNet
from napari_synthseg.volumes import Box

_MIRRORS = ((), (-1,), (-2, -1), (-2,))


def turn(images: Tensor, view: int, *, square_pixels: bool, back: bool = False) -> Tensor:
    """One of four views. Where the pixels are not square, a quarter turn would change the shapes; mirrors stand in."""
    if view == 0:
        return images
    return images.rot90(-view if back else view, (-2, -1)) if square_pixels else images.flip(_MIRRORS[view])


def strides(network: Network) -> tuple[int, int, int]:
    return network.along_axes(network.stride)


@torch.inference_mode()
def probabilities(
    network: Network,
    greys: np.ndarray,
    *,
    views: int = 1,
    square_pixels: bool = True,
    core: Box | None = None,
    summary: Change = lambda shares: shares,
) -> Tensor:
    """Each phase's probability as (phase, z, y, x), on the network's device, for scaled greys or a core of them.

    `summary` replaces the probabilities of each voxel, which lie along the first axis, before they fill the memory.
    """
    depth, height, width = greys.shape
    core = core or whole((depth, height, width))
    if isinstance(network, FoldedUNet):
        turns = [partial(turn, view=view, square_pixels=square_pixels, back=True) for view in range(views)]
        return streamed(network, turns, greys, core, summary)
    device = next(network.parameters()).device
    dtype = inference_type(device)

    def from_view(images: Tensor, view: int) -> Tensor:
        with torch.autocast(device.type, dtype) if dtype != torch.float32 else nullcontext():
            logits = network(turn(images, view, square_pixels=square_pixels))
        return turn(logits, view, square_pixels=square_pixels, back=True).softmax(1, dtype=torch.float32)

    def predict(images: Tensor) -> Tensor:
        total = from_view(images, 0)
        for view in range(1, views):
            total += from_view(images, view)
        return total.div_(views)

    return summary(swept(network, predict, greys, core))


def winners(shares: Tensor) -> Tensor:
    """The label of the largest probability along the first axis, which stays with a length of 1."""
    # argmax is ten times slower on a CPU. Positive floats sort as their bits do, so the last byte can carry the label.
    marks = torch.arange(254, 254 - len(shares), -1, dtype=torch.int32, device=shares.device)
    marked = (shares.view(torch.int32) & -256).bitwise_or_(marks.view(-1, *[1] * (shares.ndim - 1)))
    return marked.amax(0, keepdim=True).bitwise_and_(255).byte().bitwise_not_()


def log_probabilities(network: Network, greys: np.ndarray) -> np.ndarray:
    return probabilities(network, greys).clamp(min=1e-20).log().cpu().numpy()


def likeliest(network: Network, greys: np.ndarray) -> np.ndarray:
    """Labels from one view."""
    return probabilities(network, greys, summary=winners)[0].cpu().numpy()
