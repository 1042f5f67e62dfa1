"""How much work training does, and on what."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

from napari_synthseg.errors import InputError
from napari_synthseg.networks.model import Card
from napari_synthseg.recipe import Recipe
from napari_synthseg.training.optimiser import DECAY
from napari_synthseg.volumes import Shape, Volume

type Effort = Literal["quick", "standard", "thorough"]

# Steps in 2D and in 3D, and refits.
_BUDGETS = {"quick": (300, 350, 3), "standard": (1400, 3000, 5), "thorough": (6000, 10_000, 7)}
_REFINING_STEPS = 400
_COARSE = (6, 40)  # voxels: objects are coarse if none is thinner than the first, and some reach the second


class Part(StrEnum):
    """What can be switched off, to measure its worth."""

    REFITS = "refits"
    GEOMETRY = "geometry"
    MARKS = "marks"
    LEFTOVERS = "leftovers"
    EDGES = "edges"
    WETTING = "wetting"
    BOUNDARIES = "boundaries"


@dataclass(frozen=True)
class Settings:
    """A budget of work, not of time, so that a seed gives the same model on a busy machine and an idle one."""

    steps: int
    refits: int
    """How often the recipe is measured again through the network's own segmentation."""
    widths: tuple[int, ...]
    block: int
    patch: Shape
    batch: int
    marked_patch: Shape
    """At least four of the network's strides: on a smaller grid, oneDNN's bfloat16 gradients can come out as NaN."""
    marked_batch: int
    structure: Shape
    rate: float = 0.02
    decay: float = DECAY
    """More keeps a network from fitting details that only synthetic images have. Coarse, faint objects need little."""
    stroke_weight: float = 0.1
    """Of a few strokes, against the synthetic patches."""
    margin: int = 0
    """Voxels that are imaged round a 2D patch and cut off, as blur wraps round. In 3D they cost more than they gain."""
    without: frozenset[Part] = frozenset()
    denoise: float | None = None
    """What the scan was conditioned with, for the model to record."""
    geometry: Volume | None = None
    """Labels to cut the structures from, in place of generating them."""


_VOLUMES = Settings(0, 0, (32, 48, 64), 2, (48, 48, 48), 4, (32, 32, 32), 2, (80, 80, 80), rate=0.03)
_FINE_IMAGES = Settings(
    0, 0, (32, 48, 64, 96), 2, (1, 128, 128), 8, (1, 64, 64), 6, (1, 384, 384), decay=0.4, stroke_weight=0.2, margin=8
)
_COARSE_IMAGES = Settings(
    0, 0, (48, 64, 96, 128), 4, (1, 256, 256), 3, (1, 128, 128), 4, (1, 512, 512), stroke_weight=0.2, margin=16
)


def settings_for(effort: Effort, recipe: Recipe) -> Settings:
    if effort not in _BUDGETS:
        raise InputError(f"The effort must be one of {', '.join(_BUDGETS)}, not {effort!r}.")
    *steps, refits = _BUDGETS[effort]
    sizes = [size / recipe.spacing[2] for phase in recipe.phases for size in phase.size or ()] or [0]
    coarse = min(sizes) >= _COARSE[0] and max(sizes) >= _COARSE[1]
    return replace(_layout(recipe.dimensions, coarse), steps=steps[recipe.dimensions - 2], refits=refits)


def refining(card: Card) -> Settings:
    """Gentle enough to keep what the model knows, and heavy enough on the strokes to follow them."""
    layout = _layout(card.recipe.dimensions, coarse=card.block == _COARSE_IMAGES.block)
    return replace(
        layout, steps=_REFINING_STEPS, refits=1, widths=card.widths, rate=0.006, decay=DECAY, stroke_weight=0.2
    )


def _layout(dimensions: int, coarse: bool) -> Settings:
    """For coarse objects, larger blocks let the network see twice as far, and leave time for more channels."""
    return _VOLUMES if dimensions == 3 else _COARSE_IMAGES if coarse else _FINE_IMAGES
