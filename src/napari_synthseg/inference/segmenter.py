"""The function that turns one tile of greys into labels, wherever it runs."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from napari_synthseg.inference.tiles import Tile, box_shape, plan_tiles, relative
from napari_synthseg.inference.views import probabilities, strides, winners
from napari_synthseg.networks.device import choose_device
from napari_synthseg.networks.model import Model
from napari_synthseg.networks.network import Network
from napari_synthseg.volumes import Box, Shape

_EDGES = {2: 1536, 3: 256}  # of a core. Longer ones would save little halo, and the greys of three tiles are in memory.
_BYTES_A_TILE = 200_000_000  # of the probabilities that are held for a core, so that many phases need smaller tiles


class TileResult(NamedTuple):
    """All in uint8. The maps are there only on request, with 255 for 1."""

    labels: np.ndarray
    probabilities: np.ndarray | None = None  # (phase, z, y, x)


@dataclass(frozen=True, eq=False)
class Segmenter:
    model: Model
    views: int = 4
    device: str = "auto"
    with_probabilities: bool = False

    def tiles(self, shape: Shape, region: Box, edge: int | None = None) -> list[Tile]:
        network = self.model.network
        if edge is None:
            held = network.phases * (4 if network.sweep else self.with_probabilities) + 1
            edge = min(int((_BYTES_A_TILE / held) ** (1 / network.dimensions)), _EDGES[network.dimensions])
        return plan_tiles(
            shape,
            region,
            edge=network.along_axes(edge),
            halo=network.along_axes(network.halo, flat=0),
            stride=strides(network),
        )

    def __call__(self, greys: np.ndarray, core: Box) -> TileResult:
        """Segment the core of a block of scaled greys."""
        values = self._bytes(greys, core)
        return TileResult(values[0], values[1:] if self.with_probabilities else None)

    @cached_property
    def _network(self) -> Network:
        """A copy, since the caller's model may be in use on another device."""
        return copy.deepcopy(self.model.network).place(choose_device(self.device))

    def _summary(self, shares: torch.Tensor) -> torch.Tensor:
        labels = winners(shares)
        return torch.cat([labels, (shares * 255).round_().byte()]) if self.with_probabilities else labels

    def _bytes(self, greys: np.ndarray, core: Box) -> np.ndarray:
        """The labels, and then any probabilities. Only these leave the device."""
        network, square = self._network, self.model.recipe.square_pixels
        try:
            values = probabilities(
                network, greys, views=self.views, square_pixels=square, core=core, summary=self._summary
            )
            return values.cpu().numpy()
        except torch.OutOfMemoryError:
            if max(box_shape(core)) <= network.stride:
                raise
        joined = np.empty((1 + network.phases * self.with_probabilities, *box_shape(core)), np.uint8)
        depth, height, width = greys.shape
        for part in self.tiles((depth, height, width), core, edge=(max(box_shape(core)) + 1) // 2):
            joined[:, *relative(part.core, core)] = self._bytes(greys[part.context], part.inner)
        return joined
