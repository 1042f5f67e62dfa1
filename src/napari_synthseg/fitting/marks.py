"""The voxels whose phase the user has given, by clicks or by brush strokes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Click, Recipe
from napari_synthseg.volumes import Box, Shape, Volume

_KEPT_PER_SLICE = 250_000
_KEPT = 2_000_000
_CLICK_RADIUS = 2


@dataclass(frozen=True, eq=False)
class Marks:
    points: np.ndarray  # (mark, 3)
    labels: np.ndarray  # (mark,)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: np.ndarray) -> Marks:
        return Marks(self.points[chosen], self.labels[chosen])

    def __add__(self, other: Marks) -> Marks:
        return Marks(np.concatenate([self.points, other.points]), np.concatenate([self.labels, other.labels]))

    def sample(self, count: int, rng: np.random.Generator) -> Marks:
        """At most `count` marks of each phase."""
        chosen = [rng.permutation(np.flatnonzero(self.labels == label))[:count] for label in np.unique(self.labels)]
        return self[np.sort(np.concatenate([np.zeros(0, dtype=int), *chosen]))]

    def some(self, share: float, rng: np.random.Generator) -> np.ndarray:
        """Choose that share of each phase's marks at random, rounded up."""
        chosen = np.zeros(len(self), dtype=bool)
        for label in np.unique(self.labels):
            members = rng.permutation(np.flatnonzero(self.labels == label))
            chosen[members[: math.ceil(share * len(members))]] = True
        return chosen

    def paint(self, labels: np.ndarray, box: Box) -> None:
        """Write the marks that lie in a box into the labels of that box."""
        local = self.points - [span.start for span in box]
        within = ((local >= 0) & (local < labels.shape)).all(axis=1)
        labels[tuple(local[within].T)] = self.labels[within]


NO_MARKS = Marks(np.zeros((0, 3), dtype=np.int32), np.zeros(0, dtype=np.uint8))


def click_marks(clicks: Sequence[Click], recipe: Recipe, shape: Shape) -> Marks:
    for phase, z, y, x in clicks:
        if phase not in recipe.names:
            raise InputError(f"A click is of the phase {phase!r}, but the recipe has {', '.join(recipe.names)}.")
        if z is None and shape[0] > 1:
            raise InputError(f"The scan has {shape[0]} slices, so the clicks need a z column.")
        if not all(0 <= index < length for index, length in zip((z or 0, y, x), shape, strict=True)):
            raise InputError(f"The {phase} click at (z, y, x) = {(z or 0, y, x)} lies outside the scan's {shape}.")
    points = np.array([(z or 0, y, x) for _, z, y, x in clicks], dtype=np.int32).reshape(-1, 3)
    return Marks(points, np.array([recipe.names.index(click.phase) + 1 for click in clicks], dtype=np.uint8))


def stroke_marks(strokes: Volume, recipe: Recipe, shape: Shape, rng: np.random.Generator) -> Job[Marks]:
    """The painted voxels, thinned at random where whole slices are labelled."""
    if strokes.shape != shape:
        raise InputError(f"The strokes have the shape {strokes.shape}, but the scan has {shape}.")
    if (names := tuple(key.name for key in strokes.phases)) and names != recipe.names:
        raise InputError(f"The strokes are of {', '.join(names)}, but the recipe has {', '.join(recipe.names)}.")
    marks, ranks = NO_MARKS, np.zeros(0)
    for z in range(shape[0]):
        plane = strokes.read((slice(z, z + 1), slice(None), slice(None)))
        points = np.argwhere(plane).astype(np.int32)
        labels = plane[tuple(points.T)]
        if len(strange := np.setdiff1d(labels, np.arange(1, len(recipe.phases) + 1))):
            raise InputError(f"The strokes hold the value {strange[0]}, but the phases are 1 to {len(recipe.phases)}.")
        if len(labels):
            points[:, 0] = z
            found = Marks(points, labels.astype(np.uint8)).sample(_KEPT_PER_SLICE, rng)
            marks, ranks = marks + found, np.concatenate([ranks, rng.random(len(found))])
        if len(marks) > 2 * _KEPT or z == shape[0] - 1:
            # Each mark keeps the rank that it drew, so that early slices are thinned no more than late ones.
            order = np.lexsort((ranks, marks.labels))
            places = np.arange(len(order)) - np.searchsorted(marks.labels[order], marks.labels[order])
            kept = np.sort(order[places < _KEPT // len(recipe.phases)])
            marks, ranks = marks[kept], ranks[kept]
        yield Progress("Reading the strokes", z + 1, shape[0])
    return marks


def box_round(point: Sequence[int], size: Sequence[int], shape: Shape) -> Box:
    """A box of that size about a point, moved and then cut so as to lie within the scan."""
    starts = [
        max(0, min(int(at) - edge // 2, length - edge)) for at, edge, length in zip(point, size, shape, strict=True)
    ]
    z, y, x = (slice(start, min(start + edge, length)) for start, edge, length in zip(starts, size, shape, strict=True))
    return z, y, x


def grey_under(scan: Volume, point: Sequence[int], dimensions: int) -> float:
    """The mean grey of the object under a click: of the voxels close by that are like it and joined to it."""
    edge = 2 * _CLICK_RADIUS + 1
    box = box_round(point, (edge if dimensions == 3 else 1, edge, edge), scan.shape)
    greys = scan.read(box).astype(np.float64)
    centre = tuple(int(at) - span.start for at, span in zip(point, box, strict=True))
    if not np.isfinite(greys[centre]):
        raise InputError(f"The scan has no grey at (z, y, x) = {tuple(map(int, point))}, where a phase is marked.")
    greys[~np.isfinite(greys)] = greys[centre]
    smooth = ndimage.median_filter(greys, size=3, mode="nearest")
    distance = np.abs(smooth - smooth[centre])
    pieces, _ = ndimage.label(distance <= np.median(distance) * (1 + 1e-3))
    return float(greys[pieces == pieces[centre]].mean())
