"""A bounded sample of a scan of any size, which is all that fitting and training look at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.errors import InputError
from napari_synthseg.fitting.marks import NO_MARKS, Marks, box_round, click_marks, grey_under, stroke_marks
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.inference.views import probabilities
from napari_synthseg.networks.network import Network
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Click, Estimates, Recipe
from napari_synthseg.volumes import Box, Shape, Volume
from napari_synthseg.volumes.mask import SampleMask, find_mask

QUANTILES = np.linspace(0.02, 0.98, 25)

_BLOCK = {2: (1, 384, 384), 3: (96, 96, 96)}
_VOXELS = {2: 2_400_000, 3: 3_600_000}
_KEPT = 0.8  # of the volume that a phase's probabilities add up to
_KEPT_AT_LAST = 0.7  # the same for the finished network. More swells a phase about which it hedges.
_MOST_HELP = 2.0  # the factor on the probability of a faint phase
_EVERY = 37  # volumes are counted on one voxel in this many
_CLICKS_A_PHASE = 10
_SATURATED = 1e-3  # the share of voxels at an extreme grey that shows the greys were cut there


@dataclass(frozen=True, eq=False)
class Survey:
    scan: Volume
    mask: SampleMask
    scale: GreyScale
    boxes: list[Box]
    greys: np.ndarray  # (block, z, y, x), scaled, and 0 outside the sample
    inside: np.ndarray
    saturation: tuple[float, float] | None
    clicks: Marks  # with points from the strokes, for phases that have few clicks
    borrowed: np.ndarray  # which of the clicks those are
    click_greys: np.ndarray  # scaled
    strokes: Marks

    @property
    def quantiles(self) -> np.ndarray:
        quantiles: np.ndarray = np.quantile(self.greys[self.inside][::7], QUANTILES)
        return quantiles

    @property
    def roughness(self) -> float:
        """The mean step between neighbouring voxels, which mostly measures the noise."""
        steps = np.abs(np.diff(self.greys))[self.inside[..., 1:] & self.inside[..., :-1]]
        return float(steps.sum() / max(len(steps), 1))

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (block, z, y, x) of each of the scan's points, and whether it lies in any block."""
        local = points[:, None] - np.array([[span.start for span in box] for box in self.boxes])
        within = ((local >= 0) & (local < self.greys.shape[1:])).all(axis=2)
        block, seen = within.argmax(axis=1), within.any(axis=1)
        return np.column_stack([block, local[np.arange(len(points)), block]]) * seen[:, None], seen


def segment_survey(survey: Survey, network: Network, waiting: Progress) -> Job[np.ndarray]:
    """Labels for the survey's blocks, in which each phase keeps most of the volume that its probabilities add up to.

    A faint phase is seldom the likeliest at first. Left at that, each refit would make it rarer, until it was gone.
    """
    shares = yield from _shares(survey, network, waiting)
    factors = torch.from_numpy(_keeping_factors(survey, shares, _KEPT))[:, None, None, None]
    return np.stack([(block * factors).max(0).indices.byte().numpy() + 1 for block in shares.unbind(1)])


def faint_biases(survey: Survey, network: Network, waiting: Progress) -> Job[np.ndarray]:
    """Such help for a finished network, in logits. It is bounded, so that it cannot conjure up a rare phase."""
    shares = yield from _shares(survey, network, waiting)
    biases: np.ndarray = np.log(_keeping_factors(survey, shares, _KEPT_AT_LAST).clip(max=_MOST_HELP), dtype=float)
    return biases


def _shares(survey: Survey, network: Network, waiting: Progress) -> Job[Tensor]:
    shares = torch.empty(network.phases, *survey.greys.shape, dtype=torch.bfloat16)
    for block, greys in enumerate(survey.greys):
        shares[:, block] = probabilities(network, greys)
        yield waiting
    return shares


def _keeping_factors(survey: Survey, shares: Tensor, kept: float) -> np.ndarray:
    sample = shares.flatten(1)[:, np.flatnonzero(survey.inside)[::_EVERY]].float().numpy() + 1e-20
    factors, least = np.ones(len(shares), dtype=np.float32), kept * sample.mean(axis=1)
    for phase in np.argsort(-least):
        rivals = np.delete(sample * factors[:, None], phase, axis=0).max(axis=0)
        factors[phase] = max(1, np.quantile(rivals / sample[phase], least[phase]))
    return factors


def afresh_for(scan: Volume, recipe: Recipe) -> Recipe:
    """The recipe without what was estimated from another scan, and with this one's voxel size."""
    return recipe.with_estimates(Estimates(voxel_size=scan.voxel_size))


def read_scaled(scan: Volume, box: Box, mask: SampleMask, scale: GreyScale) -> tuple[np.ndarray, np.ndarray]:
    """A box as the network sees it, and which of its voxels are in the sample."""
    greys = scan.read(box)
    inside = mask.inside(box, greys)
    return scale.apply(greys) * inside, inside


def take_survey(
    scan: Volume,
    recipe: Recipe,
    clicks: Sequence[Click] = (),
    strokes: Volume | None = None,
    *,
    mask: SampleMask | None = None,
    scale: GreyScale | None = None,
    seed: int = 0,
) -> Job[Survey]:
    """Read blocks of the scan, those with marks in them first. A mask and a scale are found unless given."""
    rng = np.random.default_rng(seed)
    clicked = click_marks(clicks, recipe, scan.shape)
    painted = (yield from stroke_marks(strokes, recipe, scan.shape, rng)) if strokes else NO_MARKS
    well_clicked = np.flatnonzero(np.bincount(clicked.labels) >= _CLICKS_A_PHASE // 2)
    clicked += painted[~np.isin(painted.labels, well_clicked)].sample(_CLICKS_A_PHASE, rng)
    click_greys = np.array([grey_under(scan, point, recipe.dimensions) for point in clicked.points])
    mask = mask or find_mask(scan, keep=(clicked + painted).points, separate_slices=recipe.dimensions == 2)

    boxes, blocks, insides = [], [], []
    candidates, count = _candidate_boxes(scan.shape, recipe.dimensions, clicked, rng)
    for box in candidates:
        greys = scan.read(box)
        if (inside := mask.inside(box, greys)).any():
            boxes.append(box)
            blocks.append(greys)
            insides.append(inside)
        yield Progress("Reading the scan", len(boxes), count)
        if len(boxes) == count:
            break
    sample = np.stack(blocks)[np.stack(insides)] if boxes else np.zeros(1)
    if sample.min() == sample.max():
        raise InputError("The scan is one flat grey, so there is nothing to segment.")
    scale = scale or GreyScale.of(sample[:: len(sample) // 500_000 + 1])
    greys, inside = scale.apply(np.stack(blocks)), np.stack(insides)
    marks = clicked, np.arange(len(clicked)) >= len(clicks), scale.apply(click_greys), painted
    return Survey(scan, mask, scale, boxes, greys * inside, inside, _saturation(sample), *marks)


def _candidate_boxes(shape: Shape, dimensions: int, marks: Marks, rng: np.random.Generator) -> tuple[list[Box], int]:
    """A grid of equal blocks in random order, but with the marked ones first, and how many of them to read."""
    counts = [math.ceil(length / edge) for length, edge in zip(shape, _BLOCK[dimensions], strict=True)]
    size = [math.ceil(length / count) for length, count in zip(shape, counts, strict=True)]
    marked = set(map(tuple, (marks.points // size).tolist()))
    cells = list(product(*map(range, counts)))
    cells = sorted((cells[index] for index in rng.permutation(len(cells))), key=lambda cell: cell not in marked)
    boxes = [box_round(np.multiply(cell, size) + np.array(size) // 2, size, shape) for cell in cells]
    return boxes, min(len(boxes), _VOXELS[dimensions] // math.prod(size))


def _saturation(greys: np.ndarray) -> tuple[float, float] | None:
    low, high = float(greys.min()), float(greys.max())
    cut_low, cut_high = (np.mean(greys == extreme) > _SATURATED for extreme in (greys.min(), greys.max()))
    if not (cut_low or cut_high):
        return None
    return low if cut_low else 2 * low - high, high if cut_high else 2 * high - low
