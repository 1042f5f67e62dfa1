"""Fixed sets of patches for training and for validation, from labels on the scan or from synthetic volumes."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from napari_synthseg.analysis.label_values import LABEL_COUNT
from napari_synthseg.errors import InputError
from napari_synthseg.fitting.marks import Marks
from napari_synthseg.fitting.survey import Survey, read_scaled
from napari_synthseg.fitting.windows import Window
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.inference.tiles import relative, whole
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe
from napari_synthseg.training.schedule import Schedule, Tiling
from napari_synthseg.volumes import Box, SampleMask, Shape, Volume
from napari_synthseg.volumes.survey import read_slice

_LEAST_TAUGHT = 0.5  # of each phase's labels
_MARKS_A_PHASE = 1_000_000
_LABELLED_SHARE = 0.2  # of a set that has synthetic patches too


class Source(NamedTuple):
    """A scan whose labels count only within a region."""

    scan: Volume
    labels: Volume
    region: Box
    scale: GreyScale
    mask: SampleMask = SampleMask()


class Patch(NamedTuple):
    source: Source
    start: Shape
    size: Shape

    def read(self) -> Window:
        """Beyond the scan, greys are mirrored as they are in inference, and nothing is labelled."""
        scan, labels, region, scale, mask = self.source
        z, y, x = (slice(start, start + edge) for start, edge in zip(self.start, self.size, strict=True))
        box = _overlap((z, y, x), whole(scan.shape))
        padding = [(a.start - b.start, b.stop - a.stop) for a, b in zip(box, (z, y, x), strict=True)]
        known, counted = np.zeros(self.size, np.uint8), _overlap(box, region)
        known[relative(counted, (z, y, x))] = labels.read(counted)
        return Window(np.pad(read_scaled(scan, box, mask, scale)[0], padding, mode="symmetric"), known)


class PatchSets(NamedTuple):
    training: list[Patch]
    validation: list[Patch]

    def with_labelled(self, labelled: PatchSets) -> PatchSets:
        """Labelled patches are repeated, or they would be lost among the synthetic ones."""
        patches = labelled.training + labelled.validation
        repeats = math.ceil(len(self.training) / len(patches) * _LABELLED_SHARE / (1 - _LABELLED_SHARE))
        return PatchSets(self.training + patches * repeats, self.validation)


def synthetic_sets(
    volumes: Sequence[tuple[Volume, Volume]], scale: GreyScale, schedule: Schedule, rng: np.random.Generator
) -> PatchSets:
    """All patches of the images and their labels, shared out at random."""
    patches, tiling = [], schedule.tiling
    for image, labels in volumes:
        cells = product(*(range(0, length, step) for length, step in zip(image.shape, tiling.step, strict=True)))
        patches += _patches(Source(image, labels, whole(image.shape), scale), np.array(list(cells)), tiling)
    patches = [patches[index] for index in rng.permutation(len(patches))]
    taught = round(schedule.training_share * len(patches))
    return PatchSets(patches[:taught], patches[taught:])


def labelled_sets(survey: Survey, labels: Volume, schedule: Schedule) -> Job[PatchSets]:
    """The patches that hold any label. The scan is split before it is tiled, so no label is in both sets."""
    sets: list[list[Patch]] = [[], []]
    marks = yield from even_marks(labels)
    regions = split(marks, labels.shape, schedule.training_share)
    for patches, region in zip(sets, regions, strict=False):
        source = Source(survey.scan, labels, region, survey.scale, survey.mask)
        patches += _patches(source, marks.points[_within(marks, region)], schedule.tiling)
    return PatchSets(*sets)


def even_marks(labels: Volume) -> Job[Marks]:
    """The labelled voxels. A phase with too many is thinned alike in all slices, so that no slice is forgotten."""
    rng, slices = np.random.default_rng(0), list[Marks]()
    shares, counts = np.ones(LABEL_COUNT), np.zeros(LABEL_COUNT)
    for z in range(labels.shape[0]):
        plane = read_slice(labels, z).astype(np.uint8)
        places = np.flatnonzero(plane)
        places = places[rng.random(len(places)) < shares[plane.flat[places]]]
        points = np.column_stack([np.full(len(places), z), *np.unravel_index(places, plane.shape)]).astype(np.int32)
        slices.append(Marks(points, plane.flat[places]))
        counts += np.bincount(slices[-1].labels, minlength=LABEL_COUNT)
        if counts.max() > _MARKS_A_PHASE:
            kept = np.where(counts > _MARKS_A_PHASE, _MARKS_A_PHASE / 2 / counts.clip(1), 1)
            slices = [marks[rng.random(len(marks)) < kept[marks.labels]] for marks in slices]
            shares, counts = shares * kept, counts * kept
        yield Progress("Reading the labels", z + 1, labels.shape[0])
    return Marks(np.concatenate([marks.points for marks in slices]), np.concatenate([marks.labels for marks in slices]))


def check_labelled(recipe: Recipe, marks: Marks) -> None:
    if absent := [name for label, name in enumerate(recipe.names, start=1) if label not in marks.labels]:
        raise InputError(f"Training on labels alone needs some of every phase, but none of {absent[0]!r} is painted.")


def split(marks: Marks, shape: Shape, share: float) -> list[Box]:
    """A region for training with about that share of the marks, and the rest for validation.

    The cut runs between slices if it can, and otherwise across them. It must leave training enough of every phase;
    if none does, there is one region only.
    """
    counts = np.bincount(marks.labels)
    for axis, end in product(range(3), (1, -1)):
        places, sizes = np.unique(marks.points[:, axis], return_counts=True)
        if len(places) < 2:
            continue
        before = np.cumsum(sizes)[:-1] / len(marks)
        cut = int(places[1 + np.abs((before if end == 1 else 1 - before) - share).argmin()])
        regions = []
        for span in (slice(0, cut), slice(cut, shape[axis]))[::end]:
            z, y, x = (span if index == axis else other for index, other in enumerate(whole(shape)))
            regions.append((z, y, x))
        taught = np.bincount(marks.labels[_within(marks, regions[0])], minlength=len(counts))
        if (taught >= _LEAST_TAUGHT * counts).all() and taught.sum() >= (2 * share - 1) * len(marks):
            return regions
    return [whole(shape)]


def _patches(source: Source, points: np.ndarray, tiling: Tiling) -> list[Patch]:
    """One for each cell that has a point in it, moved back where it would reach needlessly far beyond the scan."""
    grid = np.array(source.scan.shape) // tiling.step + 1
    cells = np.unravel_index(np.unique(np.ravel_multi_index((points // tiling.step).T, grid)), grid)
    last = np.subtract(source.scan.shape, tiling.size) + tiling.margin
    starts = np.maximum(np.minimum(np.transpose(cells) * tiling.step - tiling.lead, last), np.negative(tiling.margin))
    return [Patch(source, (z, y, x), tiling.size) for z, y, x in np.unique(starts, axis=0).tolist()]


def _within(marks: Marks, box: Box) -> np.ndarray:
    starts, stops = np.transpose([(span.start, span.stop) for span in box])
    return np.asarray(((marks.points >= starts) & (marks.points < stops)).all(axis=1))


def _overlap(a: Box, b: Box) -> Box:
    z, y, x = (slice(max(p.start, q.start), min(p.stop, q.stop)) for p, q in zip(a, b, strict=True))
    return z, y, x
