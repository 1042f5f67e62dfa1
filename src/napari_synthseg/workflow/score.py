"""Scoring labels of any size against a truth, and its error maps."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from napari_synthseg.analysis.error_maps import ERROR_KEYS, error_map, false_positives
from napari_synthseg.analysis.label_values import LABEL_COUNT, as_labels
from napari_synthseg.analysis.passes import slab_boxes
from napari_synthseg.analysis.scores import Scores, confusion_matrix, require_same_shape
from napari_synthseg.files import PathLike
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Box, Volume, check_output, write_volume
from napari_synthseg.volumes.lazy import LazyArray


def score_volumes(labels: Volume, truth: Volume) -> Job[Scores]:
    require_same_shape(labels.shape, truth.shape)
    labels = numbered_like(labels, truth)
    counts = np.zeros((LABEL_COUNT, LABEL_COUNT), np.int64)
    for box in slab_boxes(truth.shape):
        counts += confusion_matrix(labels.read(box), truth.read(box))
        yield Progress("Scoring", box[0].stop, truth.shape[0])
    return Scores.from_confusion(counts, [key.name for key in truth.phases or labels.phases])


def scored_box(truth: Volume) -> Job[Box]:
    """The least box that holds all that the truth labels."""
    labelled = [np.zeros(length, bool) for length in truth.shape]
    for box in slab_boxes(truth.shape):
        slab = truth.read(box)
        for along, span, others in zip(labelled, box, ((1, 2), (0, 2), (0, 1)), strict=True):
            along[span] |= slab.any(axis=others)
        yield Progress("Reading the truth", box[0].stop, truth.shape[0])
    z, y, x = (slice(int(along.argmax()), len(along) - int(along[::-1].argmax())) for along in labelled)
    return z, y, x


def numbered_like(labels: Volume, truth: Volume) -> Volume:
    """Where both volumes name the same phases in different orders, the labels with the truth's numbers."""
    names, true_names = ([key.name for key in volume.phases] for volume in (labels, truth))
    if names == true_names or not true_names or not set(true_names) <= set(names):
        return labels
    order = [names.index(name) for name in true_names]
    order += [index for index in range(len(names)) if index not in order]
    numbers = np.arange(LABEL_COUNT, dtype=np.uint8)
    numbers[np.add(order, 1)] = range(1, len(order) + 1)
    data = LazyArray("The labels", labels.shape, numbers.dtype, lambda box: numbers[as_labels(labels.read(box))])
    return replace(labels, data=data, phases=tuple(labels.phases[index] for index in order))


def error_volume(labels: Volume, truth: Volume, phase: int, *, by_true_phase: bool = False) -> Volume:
    """A lazy map of one phase's TP, FP and FN, or of its false positives by their true phase. Its keys are a legend."""
    require_same_shape(labels.shape, truth.shape)
    labels = numbered_like(labels, truth)
    compare = partial(false_positives if by_true_phase else error_map, phase=phase)

    def load(box: Box) -> np.ndarray:
        return compare(labels.read(box), truth.read(box))

    keys = (truth.phases or labels.phases) if by_true_phase else ERROR_KEYS
    return replace(labels, data=LazyArray("The error map", labels.shape, np.dtype("u1"), load), phases=keys)


def write_error_maps(
    folder: PathLike, labels: Volume, truth: Volume, scores: Scores, inputs: Sequence[PathLike] = ()
) -> Job[None]:
    """Write errors-N.tif and false-positives-N.tif for each scored label N, unless one would replace an input."""
    maps = {
        Path(folder, f"{stem}-{phase.label}.tif"): error_volume(labels, truth, phase.label, by_true_phase=by_true_phase)
        for phase in scores.phases
        for stem, by_true_phase in (("errors", False), ("false-positives", True))
    }
    for path in maps:
        check_output(path, inputs)
    for path, errors in maps.items():
        yield from write_volume(path, errors)
