"""What training, inference and the model file ask of any architecture."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn


class Sweep(NamedTuple):
    """A network sees windows of one `edge`, `step` apart, and answers for all of each but a `margin`."""

    edge: int
    step: int
    margin: int = 0


class Network(nn.Module):
    """Maps greys (image, z, y, x) to logits (image, phase, z, y, x). In 2D, z has length 1."""

    sweep: Sweep | None = None
    """None for a network that takes a whole tile at once."""

    def __init__(self, dimensions: int, phases: int) -> None:
        super().__init__()
        self.dimensions, self.phases = dimensions, phases
        self.layout = torch.channels_last_3d if dimensions == 3 else torch.channels_last

    @property
    def stride(self) -> int:
        """Tiles start on multiples of this, so that the result does not depend on the tiling."""
        assert self.sweep
        return self.sweep.step

    @property
    def halo(self) -> int:
        """How much context a tile needs on each side for its seams not to show."""
        assert self.sweep
        return self.sweep.edge - self.sweep.margin

    def along_axes(self, length: int, flat: int = 1) -> tuple[int, int, int]:
        """A length for z, y and x. In 2D, z takes `flat`."""
        return length if self.dimensions == 3 else flat, length, length

    def members(self, greys: Tensor) -> list[Tensor]:
        """The logits that each bear a loss of their own in training."""
        return [self(greys)]

    def initialise(self, generator: torch.Generator) -> None:
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Conv3d | nn.ConvTranspose2d):
                nn.init.kaiming_normal_(layer.weight, generator=generator)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def place(self, device: torch.device) -> Self:
        return self.to(device, memory_format=self.layout)  # type: ignore[call-overload, no-any-return]
