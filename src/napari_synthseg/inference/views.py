"""SingleView and MultiView: the mean of the network's probabilities over turns of its input about z."""

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.inference.sweep import swept
from napari_synthseg.inference.tiles import whole
from napari_synthseg.networks.device import fast_precision
from napari_synthseg.networks.network import Network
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
    network: Network, greys: np.ndarray, *, views: int = 1, square_pixels: bool = True, core: Box | None = None
) -> Tensor:
    """Each phase's probability as (phase, z, y, x), on the network's device, for scaled greys or a core of them."""
    device = next(network.parameters()).device
    depth, height, width = greys.shape
    core = core or whole((depth, height, width))

    def from_view(images: Tensor, view: int) -> Tensor:
        with fast_precision(device):
            logits = network(turn(images, view, square_pixels=square_pixels))
        return turn(logits, view, square_pixels=square_pixels, back=True).softmax(1, dtype=torch.float32)

    def predict(images: Tensor) -> Tensor:
        total = from_view(images, 0)
        for view in range(1, views):
            total += from_view(images, view)
        return total.div_(views)

    if network.sweep:
        return swept(network, predict, greys, core)
    padding = [(0, -length % stride) for length, stride in zip(greys.shape, strides(network), strict=True)]
    return predict(torch.from_numpy(np.pad(greys, padding, mode="symmetric")).to(device)[None])[0, :, *core]


def log_probabilities(network: Network, greys: np.ndarray) -> np.ndarray:
    return probabilities(network, greys).clamp(min=1e-20).log().cpu().numpy()


def likeliest(network: Network, greys: np.ndarray) -> np.ndarray:
    """Labels from one view."""
    return (probabilities(network, greys).max(0).indices.byte() + 1).cpu().numpy()
