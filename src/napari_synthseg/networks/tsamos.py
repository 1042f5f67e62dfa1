"""Single UNet and Triple UNet, of Tsamos et al. (2023)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_synthseg.networks.network import Network, Sweep

_SWEEP = Sweep(edge=64, step=28)


class SingleUNet(Network):
    """Each step up adds the input of its step down to its own output, and then appends that step's output."""

    sweep = _SWEEP

    def __init__(self, dimensions: int, phases: int, widths: Sequence[int], pool: Sequence[int] = (2, 2, 2)) -> None:
        super().__init__(dimensions, phases)
        self.pool = tuple(pool[-dimensions:])
        convolution, norm = (nn.Conv3d, nn.BatchNorm3d) if dimensions == 3 else (nn.Conv2d, nn.BatchNorm2d)

        def layer(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(convolution(inputs, outputs, 3, padding=1, bias=False), norm(outputs), nn.SiLU())

        inputs = [widths[0], *widths[:-1]]
        joined = [before + after for before, after in zip(inputs, widths, strict=True)]
        self.stem = layer(1, widths[0])
        self.encode = nn.ModuleList(map(layer, inputs, widths, strict=True))
        self.bottom = layer(widths[-1], inputs[-1])
        self.narrow = nn.ModuleList(convolution(*pair, 1) for pair in zip(joined[1:], inputs[:-1], strict=True))
        self.decode = nn.ModuleList(layer(width, width) for width in inputs[:-1])
        self.head = convolution(joined[0], phases, 1)

    def forward(self, greys: Tensor) -> Tensor:
        average = functional.avg_pool3d if self.dimensions == 3 else functional.avg_pool2d
        steps: list[tuple[Tensor, Tensor]] = []
        for encode in self.encode:
            taken = average(steps[-1][1], self.pool) if steps else self.stem(self._with_channel(greys))
            steps.append((taken, encode(taken)))
        taken, given = steps.pop()
        features = torch.cat([self.bottom(given) + taken, given], 1)
        for narrow, decode in zip(reversed(self.narrow), reversed(self.decode), strict=True):
            taken, given = steps.pop()
            unpooled = functional.interpolate(narrow(features), size=taken.shape[2:])
            features = torch.cat([decode(unpooled) + taken, given], 1)
        logits: Tensor = self.head(features)
        return logits if self.dimensions == 3 else logits[:, :, None]

    def _with_channel(self, greys: Tensor) -> Tensor:
        return greys[..., None].movedim(-1, 1) if self.dimensions == 3 else greys


class TripleUNet(Network):
    """Three U-Nets, each of which keeps one axis at full size. They learn apart, and their logits are summed."""

    sweep = _SWEEP

    def __init__(self, dimensions: int, phases: int, widths: Sequence[int]) -> None:
        super().__init__(dimensions, phases)
        pools = (1, 2, 2), (2, 1, 2), (2, 2, 1)
        self.unets = nn.ModuleList(SingleUNet(dimensions, phases, widths, pool) for pool in pools)

    def members(self, greys: Tensor) -> list[Tensor]:
        return [unet(greys) for unet in self.unets]

    def forward(self, greys: Tensor) -> Tensor:
        first, second, third = self.members(greys)
        return first.float() + second + third
