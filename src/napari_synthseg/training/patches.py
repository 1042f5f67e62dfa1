"""Cutting patches: at random places, and turned in every way that MultiView turns the scan."""

from collections.abc import Sequence

import numpy as np

from napari_synthseg.fitting.marks import Marks, box_round
from napari_synthseg.fitting.survey import Survey, read_scaled
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Shape

_WINDOWS = 120  # bounds the memory that marked places take, however much has been painted


def cut(arrays: Sequence[np.ndarray], patch: Shape, rng: np.random.Generator, *, square_pixels: bool) -> list[np.ndarray]:
    """The same random patch of each array. Arrays that are too small are mirrored outwards."""
    starts = [rng.integers(max(length - edge, 0) + 1) for length, edge in zip(arrays[0].shape, patch, strict=True)]
    box = tuple(slice(start, start + edge) for start, edge in zip(starts, patch, strict=True))
    mirrored = tuple(np.flatnonzero(rng.random(3) < 0.5))
    order = (0, 2, 1) if square_pixels and rng.random() < 0.5 else (0, 1, 2)
    padding = [(0, max(edge - length, 0)) for length, edge in zip(arrays[0].shape, patch, strict=True)]
    return [np.flip(np.pad(array[box], padding, mode="symmetric"), mirrored).transpose(order) for array in arrays]


def marked_windows(
    survey: Survey, marks: Marks, patch: Shape, rng: np.random.Generator
) -> Job[list[tuple[np.ndarray, np.ndarray]]]:
    """Greys and sparse labels round marks of every phase, each so small that any patch of it holds its mark."""
    centres = marks.sample(_WINDOWS // max(len(np.unique(marks.labels)), 1), rng)
    windows = []
    for point in centres.points:
        box = box_round(point, [edge * 3 // 2 for edge in patch], survey.scan.shape)
        greys, _ = read_scaled(survey.scan, box, survey.mask, survey.scale)
        labels = np.zeros(greys.shape, dtype=np.uint8)
        marks.paint(labels, box)
        windows.append((greys, labels))
        yield Progress("Reading round the marks", len(windows), len(centres))
    return windows
