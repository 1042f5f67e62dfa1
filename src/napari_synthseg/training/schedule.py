"""Training in rounds: the papers' schedules, how they are shortened, and the default network's on labels alone."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from napari_synthseg.networks.architectures import PAPER_WIDTHS
from napari_synthseg.recipe.method import Architecture, Method
from napari_synthseg.training.settings import Effort, Settings
from napari_synthseg.volumes import Shape

FRACTIONS = {"quick": 0.0005, "standard": 0.005, "thorough": 0.05}

_SQUARES_A_CUBE = 64  # in 2D, so that a fraction means as many voxels
_UPDATES_A_CHECK = 20  # at least
_PATCHES_A_CHECK = 24  # at least: a few may be all matrix, and would choose a network that knows nothing else
_DEFAULT_CHECKS = 10


class Tiling(NamedTuple):
    """Windows of `size` start `lead` before each cell of a grid of `step`. The network is given a `patch` of each.

    It does not answer for a `margin` of the patch, which may therefore lie beyond the scan.
    """

    patch: Shape
    size: Shape
    step: Shape
    lead: Shape = (0, 0, 0)
    margin: Shape = (0, 0, 0)


@dataclass(frozen=True, kw_only=True)
class Schedule:
    optimiser: Literal["adam", "sgd", "muon"]
    widths: tuple[int, ...]
    block: int = 2
    tiling: Tiling
    training_share: float
    """The rest is for validation."""
    updates: int
    part: int
    """The patches that go through the network at once. Few, so that Stop is heeded and memory stays small."""
    parts: int = 1
    """An update's batch is accumulated from this many."""
    rate: float
    rounds: int
    decay: float = 0.9
    """Of the rate, after each round."""
    rotates: bool = False
    """Whether augmentation is by five rotations, and not of the greys."""

    @property
    def patches(self) -> int:
        return self.updates * self.parts * self.part

    @property
    def checks(self) -> int:
        """How often it is validated: after each round, unless the rounds are very short."""
        return min(self.rounds, math.ceil(self.updates / _UPDATES_A_CHECK), self.validated // _PATCHES_A_CHECK or 1)

    @property
    def validated(self) -> int:
        """The patches of all checks together, in the proportion of the split."""
        return math.ceil(self.patches * (1 / self.training_share - 1))

    def rate_at(self, update: int) -> float:
        return self.rate * self.decay ** (update * self.rounds // self.updates)


_CUBES = Tiling((64, 64, 64), (64, 64, 64), (56, 56, 56))
_SQUARES = Tiling((1, 64, 64), (1, 64, 64), (1, 56, 56))
_SLICES = Tiling((1, 588, 588), (1, 588, 588), (1, 404, 404), (0, 92, 92), (0, 92, 92))

_TSAMOS = Schedule(
    optimiser="adam",
    widths=PAPER_WIDTHS["single-unet"],
    tiling=_CUBES,
    training_share=0.875,
    updates=50 * (4465 // 48),
    part=2,
    parts=24,
    rate=1e-4,
    rounds=50,
)
# Its batch, rate and decay are guesses.
_WOOD = Schedule(
    optimiser="sgd",
    widths=PAPER_WIDTHS["wood-unet"],
    tiling=_SLICES,
    training_share=0.7,
    updates=30 * (9807 // 8),
    part=1,
    parts=8,
    rate=0.03,
    rounds=30,
    rotates=True,
)


def schedule_for(method: Method, effort: Effort, dimensions: int, default: Settings) -> Schedule:
    """`default` is what our own network would do with synthetic scans."""
    if method.network == "default":
        return _on_labels(default)
    return paper_schedule(method.network, method.fraction or FRACTIONS[effort], dimensions)


def paper_schedule(network: Architecture, fraction: float, dimensions: int) -> Schedule:
    if network == "wood-unet":
        return _shortened(_WOOD, fraction)
    # Adam moves a weight by about its rate, so at the paper's rate a short training would stay where it began.
    schedule = replace(_shortened(_TSAMOS, fraction), rate=min(_TSAMOS.rate * fraction ** (-2 / 3), 0.01))
    return schedule if dimensions == 3 else replace(schedule, tiling=_SQUARES, part=schedule.part * _SQUARES_A_CUBE)


def _shortened(whole: Schedule, fraction: float) -> Schedule:
    """That fraction of the patches. The batch shrinks first, which keeps as many updates as there can be."""
    batch = whole.part * whole.parts * fraction
    part = min(whole.part, math.ceil(batch))
    parts = math.ceil(batch / part)
    return replace(whole, updates=math.ceil(whole.patches * fraction / (part * parts)), part=part, parts=parts)


def _on_labels(settings: Settings) -> Schedule:
    """Any patch that is cut from a window half as large again holds the whole of the cell at its centre."""
    depth, height, width = settings.patch
    half = depth // 2, height // 2, width // 2
    size = depth + half[0], height + half[1], width + half[2]
    return Schedule(
        optimiser="muon",
        widths=settings.widths,
        block=settings.block,
        tiling=Tiling(settings.patch, size, (half[0] or 1, half[1], half[2]), lead=half),
        training_share=_TSAMOS.training_share,
        updates=settings.steps,
        part=settings.batch,
        rate=settings.rate,
        rounds=_DEFAULT_CHECKS,
    )
