"""The half-width U-Net of Arzola-Villegas et al. (2023): Ronneberger's layers, unpadded, with half of the channels."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_synthseg.networks.network import Network, Sweep


class WoodUNet(Network):
    """It sees one slice at a time, whatever the recipe's dimensions."""

    sweep = Sweep(edge=588, step=404, margin=92)

    def __init__(self, phases: int, widths: Sequence[int]) -> None:
        super().__init__(2, phases)
        self.encode = nn.ModuleList(_two_layers(fine, coarse) for fine, coarse in pairwise((1, *widths)))
        self.up = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, stride=2) for fine, coarse in pairwise(widths))
        self.decode = nn.ModuleList(_two_layers(2 * width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], phases, 1)

    def forward(self, greys: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for encode in self.encode:
            skips.append(encode(functional.max_pool2d(skips[-1], 2) if skips else greys))
        features = skips.pop()
        for up, decode in zip(reversed(self.up), reversed(self.decode), strict=True):
            features, skip = up(features), skips.pop()
            spare = (skip.shape[-1] - features.shape[-1]) // 2
            features = decode(torch.cat([skip[..., spare:-spare, spare:-spare], features], 1))
        logits: Tensor = self.head(features)
        return logits[:, :, None]


def _two_layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3), nn.ReLU(True), nn.Conv2d(outputs, outputs, 3), nn.ReLU(True))
