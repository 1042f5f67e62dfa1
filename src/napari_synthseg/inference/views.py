"""SingleView and MultiView: the mean of the network's probabilities over turns of its input about z."""

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.networks.device import fast_precision
from napari_synthseg.networks.unet import FoldedUNet

_MIRRORS = ((), (-1,), (-2, -1), (-2,))


def turn(images: Tensor, view: int, *, square_pixels: bool, back: bool = False) -> Tensor:
    """One of four views. Where the pixels are not square, a quarter turn would change the shapes; mirrors stand in."""
    if view == 0:
        return images
    return images.rot90(-view if back else view, (-2, -1)) if square_pixels else images.flip(_MIRRORS[view])


def strides(network: FoldedUNet) -> tuple[int, int, int]:
    return network.stride if network.dimensions == 3 else 1, network.stride, network.stride


@torch.inference_mode()
def probabilities(network: FoldedUNet, greys: np.ndarray, *, views: int = 1, square_pixels: bool = True) -> Tensor:
    """Each phase's probability as (phase, z, y, x), on the network's device, for scaled greys of any shape."""
    device = next(network.parameters()).device
    padding = [(0, -length % stride) for length, stride in zip(greys.shape, strides(network), strict=True)]
    images = torch.from_numpy(np.pad(greys, padding, mode="symmetric")).to(device)[None]
    total = torch.zeros(1, network.phases, *images.shape[1:], device=device)
    for view in range(views):
        with fast_precision(device):
            logits = network(turn(images, view, square_pixels=square_pixels))
        total += turn(logits, view, square_pixels=square_pixels, back=True).softmax(1, dtype=torch.float32)
    depth, height, width = greys.shape
    return total[0, :, :depth, :height, :width].div_(views)


def log_probabilities(network: FoldedUNet, greys: np.ndarray) -> np.ndarray:
    return probabilities(network, greys).clamp(min=1e-20).log().cpu().numpy()


def likeliest(network: FoldedUNet, greys: np.ndarray) -> np.ndarray:
    """Labels from one view."""
    return (probabilities(network, greys).max(0).indices.byte() + 1).cpu().numpy()
