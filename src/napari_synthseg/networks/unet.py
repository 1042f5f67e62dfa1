"""The U-Net that suits a CPU: it folds small blocks of voxels into channels, and never works at full size."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_synthseg.networks.network import Network


def activated(features: Tensor) -> Tensor:
    """In place, unless a gradient needs the features. `streaming` wires the same layers, and must follow `forward`."""
    return functional.silu(features, inplace=not features.requires_grad)


class FoldedUNet(Network):
    """The default network.

    It has no normalisation layers. Those would tie a patch to the others of its batch, or leave seams between tiles,
    and a network this shallow trains well without them.
    """

    def __init__(self, dimensions: int, phases: int, widths: Sequence[int], block: int = 2) -> None:
        super().__init__(dimensions, phases)
        self.widths = tuple(widths)
        convolution = nn.Conv3d if dimensions == 3 else nn.Conv2d
        self.block = block
        block **= dimensions

        def same(width: int) -> nn.Module:
            return convolution(width, width, 3, padding=1)

        self.stem = convolution(block, widths[0], 3, padding=1)
        self.down = nn.ModuleList(convolution(fine, coarse, 2, stride=2) for fine, coarse in pairwise(widths))
        self.encode = nn.ModuleList(same(width) for width in widths[1:])
        self.bottom = same(widths[-1])
        self.up = nn.ModuleList(convolution(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.decode = nn.ModuleList(same(width) for width in widths[:-1])
        self.head = convolution(widths[0], phases * block, 1)

    @property
    def stride(self) -> int:
        """The lengths of an input must be multiples of this."""
        return int(self.block * 2 ** (len(self.widths) - 1))

    @property
    def halo(self) -> int:
        return 3 * self.stride

    def initialise(self, generator: torch.Generator) -> None:
        for name, parameter in self.named_parameters():
            if name.endswith("bias") or name.startswith("head"):
                nn.init.zeros_(parameter)
            else:
                nn.init.kaiming_normal_(parameter, nonlinearity="linear", generator=generator)

    @torch.no_grad()
    def favour(self, biases: np.ndarray) -> None:
        """Add a constant to each phase's logit."""
        assert self.head.bias is not None
        self.head.bias.view(self.phases, -1).add_(self.head.bias.new_tensor(biases)[:, None])

    def forward(self, greys: Tensor) -> Tensor:
        features = activated(self.stem(self._fold(greys)))
        skips = []
        for down, encode in zip(self.down, self.encode, strict=True):
            skips.append(features)
            features = activated(down(features))
            features = features + activated(encode(features))
        features = features + activated(self.bottom(features))
        for up, decode, skip in zip(reversed(self.up), reversed(self.decode), reversed(skips), strict=True):
            features = skip + functional.interpolate(up(features), scale_factor=2.0)
            features = features + activated(decode(features))
        return self._unfold(self.head(features))

    def _fold(self, images: Tensor) -> Tensor:
        count, depth, height, width = images.shape
        tall, wide = self.block ** (self.dimensions - 2), self.block
        blocks = images.reshape(count, depth // tall, tall, height // wide, wide, width // wide, wide)
        blocks = blocks.permute(0, 1, 3, 5, 2, 4, 6)
        folded = blocks.flatten(4).movedim(4, 1)
        return folded if self.dimensions == 3 else folded[:, :, 0].contiguous(memory_format=self.layout)

    def _unfold(self, logits: Tensor) -> Tensor:
        logits = logits if self.dimensions == 3 else logits[:, :, None]
        count, _, depth, height, width = logits.shape
        tall, wide = self.block ** (self.dimensions - 2), self.block
        blocks = logits.reshape(count, self.phases, tall, wide, wide, depth, height, width)
        blocks = blocks.permute(0, 1, 5, 2, 6, 3, 7, 4)
        return blocks.reshape(count, self.phases, depth * tall, height * wide, width * wide)
