"""Each architecture by its name."""

from collections.abc import Sequence

from napari_synthseg.networks.network import Network
from napari_synthseg.networks.tsamos import SingleUNet, TripleUNet
from napari_synthseg.networks.unet import FoldedUNet
from napari_synthseg.networks.wood import WoodUNet
from napari_synthseg.recipe.method import Architecture

# The first paper says only "a few channels". The default's widths depend on the recipe.
PAPER_WIDTHS = {"single-unet": (8, 16, 32), "triple-unet": (8, 16, 32), "wood-unet": (32, 64, 128, 256, 512)}


def build_network(name: Architecture, dimensions: int, phases: int, widths: Sequence[int], block: int = 2) -> Network:
    match name:
        case "default":
            return FoldedUNet(dimensions, phases, widths, block)
        case "single-unet":
            return SingleUNet(dimensions, phases, widths)
        case "triple-unet":
            return TripleUNet(dimensions, phases, widths)
        case "wood-unet":
            return WoodUNet(phases, widths)
