"""Labels against a truth that is being painted, with a plain threshold beside them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from napari_synthseg.analysis.label_values import LABEL_COUNT, as_labels
from napari_synthseg.analysis.passes import slab_boxes
from napari_synthseg.analysis.scores import Scores, confusion_matrix, require_same_shape
from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Box, Volume
from napari_synthseg.volumes.survey import read_slice
from napari_synthseg.workflow.paint import Paint
from napari_synthseg.workflow.score import numbered_like

MAX_VALUES = 64


class Comparison(NamedTuple):
    scores: Scores
    confusion: np.ndarray
    """Voxel counts at [true label, predicted label]."""
    threshold: Scores | None
    slices: list[tuple[int, int]]
    """The axis and index of each slice that was labelled."""


def compare(
    labels: Volume, truth: Volume, scan: Volume | None = None, greys: Mapping[int, float] | None = None
) -> Job[Comparison | None]:
    """None if nothing is painted.

    The thresholds lie midway between the labels' `greys`, which by default are the scan's means under the truth.
    """
    require_same_shape(labels.shape, truth.shape)
    labels = numbered_like(labels, truth)
    confusion = np.zeros((LABEL_COUNT, LABEL_COUNT), np.int64)
    areas = [np.zeros(length, np.int64) for length in truth.shape]
    sums = np.zeros(LABEL_COUNT)
    boxes: list[Box] = []
    for box in truth.data.boxes() if isinstance(truth.data, Paint) else slab_boxes(truth.shape):
        true = as_labels(truth.read(box), "truth")
        if (painted := true > 0).any():
            boxes.append(box)
            confusion += confusion_matrix(labels.read(box)[painted], true[painted])
            for axis, area in enumerate(areas):
                area[box[axis]] += _per_slice(painted, axis)
            if scan and not greys:
                sums += np.bincount(true[painted], np.nan_to_num(scan.read(box)[painted]), LABEL_COUNT)
        yield Progress("Scoring")
    if not boxes:
        return None

    totals = confusion.sum(axis=1)
    greys = greys or {int(label): sums[label] / totals[label] for label in np.flatnonzero(totals)}
    thresholded = np.zeros_like(confusion)
    slices: set[tuple[int, int]] = set()
    for box in boxes:
        true = as_labels(truth.read(box), "truth")
        painted = true > 0
        slices |= _slices_of(painted, box, areas)
        if scan and len(greys) > 1:
            thresholded += confusion_matrix(_threshold(scan.read(box)[painted], greys), true[painted])
        yield Progress("Scoring")
    names = [key.name for key in truth.phases or labels.phases]
    threshold = Scores.from_confusion(thresholded, names) if thresholded.any() else None
    return Comparison(Scores.from_confusion(confusion, names), confusion, threshold, sorted(slices))


def values_in(labels: Volume) -> Job[list[int]]:
    """The different values of foreign labels, which may have been saved in any type."""
    values: set[float] = set()
    for z in range(labels.shape[0]):
        values.update(np.unique(read_slice(labels, z)).tolist())
        if len(values) > MAX_VALUES or not all(float(value).is_integer() for value in values):
            raise InputError(f"These are not labels, which hold at most {MAX_VALUES} different whole numbers.")
        yield Progress("Reading the labels", z + 1, labels.shape[0])
    return sorted(map(int, values))


def _threshold(values: np.ndarray, greys: Mapping[int, float]) -> np.ndarray:
    order = sorted(greys, key=greys.__getitem__)
    levels = np.array([greys[label] for label in order])
    labels: np.ndarray = np.array(order, np.uint8)[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]
    return labels


def _per_slice(voxels: np.ndarray, axis: int) -> np.ndarray:
    return np.asarray(np.count_nonzero(voxels, axis=tuple({0, 1, 2} - {axis})))


def _slices_of(painted: np.ndarray, box: Box, areas: list[np.ndarray]) -> set[tuple[int, int]]:
    """A voxel lies in three slices. It was labelled in the one that holds the most paint."""
    z, y, x = np.ix_(*(area[span] for area, span in zip(areas, box, strict=True)))
    along_z = painted & (z >= y) & (z >= x)
    along_y = painted & ~along_z & (y >= x)
    return {
        (axis, int(index) + (box[axis].start or 0))
        for axis, voxels in enumerate((along_z, along_y, painted & ~along_z & ~along_y))
        for index in np.flatnonzero(_per_slice(voxels, axis))
    }
