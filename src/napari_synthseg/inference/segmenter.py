"""The function that turns one tile of greys into labels, wherever it runs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from napari_synthseg.inference.tiles import Tile, box_shape, plan_tiles, relative
from napari_synthseg.inference.views import probabilities, strides
from napari_synthseg.networks.device import choose_device
from napari_synthseg.networks.model import Model
from napari_synthseg.volumes import Box, Shape

# A tile's logits and their softmax are the largest arrays, so more phases need smaller tiles.
_VALUES_A_TILE = 48_000_000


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
            context = (_VALUES_A_TILE / max(network.phases, 4)) ** (1 / network.dimensions)
            edge = min(int(context) - (0 if network.sweep else 2 * network.halo), 1536)  # a sweep holds only the core
        return plan_tiles(
            shape,
            region,
            edge=network.along_axes(edge),
            halo=network.along_axes(network.halo, flat=0),
            stride=strides(network),
        )

    def __call__(self, greys: np.ndarray, core: Box) -> TileResult:
        """Segment the core of a block of scaled greys."""
        shares = self._probabilities(greys, core)
        labels = (shares.max(0).indices.byte() + 1).cpu().numpy()
        return TileResult(labels, (shares * 255).round().byte().cpu().numpy() if self.with_probabilities else None)

    def _probabilities(self, greys: np.ndarray, core: Box) -> torch.Tensor:
        network = self.model.network.place(choose_device(self.device))
        try:
            square = self.model.recipe.square_pixels
            return probabilities(network, greys, views=self.views, square_pixels=square, core=core)
        except torch.OutOfMemoryError:
            if max(box_shape(core)) <= network.stride:
                raise
        shares = torch.empty(network.phases, *box_shape(core))
        depth, height, width = greys.shape
        for part in self.tiles((depth, height, width), core, edge=(max(box_shape(core)) + 1) // 2):
            shares[:, *relative(part.core, core)] = self._probabilities(greys[part.context], part.inner).cpu()
        return shares
