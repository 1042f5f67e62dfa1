"""Muon: momentum whose update is made orthogonal, so that every direction of a layer learns at the same rate."""

from collections.abc import Iterable

import torch
from torch import Tensor

from napari_synthseg.networks.device import fast_precision

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)  # drives all singular values towards 1 in five steps


class Muon:
    """For convolution kernels, which torch's own Muon refuses."""

    def __init__(self, kernels: Iterable[Tensor]) -> None:
        self._momenta = [(kernel, torch.zeros_like(kernel)) for kernel in kernels]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for kernel, momentum in self._momenta:
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
            update = kernel.grad.lerp(momentum, _MOMENTUM).movedim(1, -1)
            kernel.movedim(1, -1).sub_(_orthogonal(update.flatten(1)).view(update.shape), alpha=rate)


def _orthogonal(matrix: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    with fast_precision(matrix.device):
        for _ in range(5):
            gram = matrix @ matrix.T
            matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
