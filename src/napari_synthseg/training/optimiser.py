"""How the weights follow their gradients: Muon for the hidden kernels, Adam for the rest, and a running average."""

import copy

import torch
from torch import Tensor

from napari_synthseg.networks.device import fast_precision
from napari_synthseg.networks.unet import FoldedUNet

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)  # drives all singular values towards 1 in five steps
_ADAM_SHARE = 0.25  # of Muon's rate
DECAY = 0.1  # of the hidden kernels, as a share of the rate
_WARM_UP = 20  # steps
_MEMORY = 1 / 12  # the share of the steps so far that the average spans


class Optimiser:
    """Muon makes each update orthogonal, so that all directions of a layer learn alike. torch's own refuses kernels."""

    def __init__(self, network: FoldedUNet, rate: float, steps: int, decay: float = DECAY) -> None:
        self.network, self._rate, self._steps, self._decay = network, rate, steps, decay
        self.average = copy.deepcopy(network).requires_grad_(False)
        self.step = 0
        hidden = [weight for weight in network.parameters() if weight.ndim > 1 and weight is not network.head.weight]
        self._momenta = {kernel: torch.zeros_like(kernel) for kernel in hidden}
        others = [weight for weight in network.parameters() if weight not in self._momenta]
        self._adam = torch.optim.Adam(others, betas=(0.9, 0.99))

    def descend(self, loss: Tensor) -> None:
        self.network.zero_grad()
        loss.backward()
        self.step += 1
        rate = self._rate * min(self.step / _WARM_UP, 1, 0.05 + 2 * (1 - self.step / self._steps))
        self._adam.param_groups[0]["lr"] = _ADAM_SHARE * rate
        self._adam.step()
        with torch.no_grad():
            for kernel, momentum in self._momenta.items():
                assert kernel.grad is not None
                momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
                update = kernel.grad.lerp(momentum, _MOMENTUM).movedim(1, -1)
                kernel.mul_(1 - self._decay * rate)
                kernel.movedim(1, -1).sub_(_orthogonal(update.flatten(1)).view(update.shape), alpha=rate)
            for mean, weight in zip(self.average.parameters(), self.network.parameters(), strict=True):
                mean.lerp_(weight, min(1, 1 / (_MEMORY * self.step)))


def _orthogonal(matrix: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    with fast_precision(matrix.device):
        for _ in range(5):
            gram = matrix @ matrix.T
            matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
