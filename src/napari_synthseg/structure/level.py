"""Painting a phase as the level set of a score, at the level that meets its fraction."""

import numpy as np

from napari_synthseg.structure.compiled import Field, Labels, Numbers, compiled
from napari_synthseg.structure.distance import distance_to
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.solids import object_number

BINS = 1 << 16


def paint_lowest(layer: Layer, score: Field, owners: Numbers | None = None) -> None:
    """Paint the free voxels of lowest score, and never those of infinite score.

    `owners` tells the objects apart. Without it the phase is one object.
    """
    canvas = layer.canvas
    if layer.gap and layer.avoided:
        score[distance_to(np.isin(canvas.labels, layer.avoided), canvas.spacing, layer.gap) <= layer.gap] = np.inf
    flat_owners = np.zeros(1, np.uint16) if owners is None else owners.ravel()
    labels, objects = canvas.labels.ravel(), canvas.objects.ravel()
    painted = _paint(labels, objects, score.ravel(), flat_owners, layer.label, layer.missing, canvas.objects_drawn)
    layer.record(painted, int(flat_owners.max()) + 1)
    layer.jammed = layer.missing > 0


@compiled
def _paint(labels: Labels, objects: Numbers, score: Field, owners: Numbers, label: int, wanted: int, first: int) -> int:
    low, high = np.inf, -np.inf
    for value in score:
        if value < np.inf:
            low, high = min(low, value), max(high, value)
    scale = (BINS - 1) / (high - low + 1e-9)
    counts = np.zeros(BINS + 1, np.int64)
    for i in range(len(score)):
        if labels[i] == 0 and score[i] < np.inf:
            counts[int((score[i] - low) * scale)] += 1
    last, below = 0, 0
    while last < BINS and below + counts[last] < wanted:
        below += counts[last]
        last += 1
    ties = wanted - below
    painted = 0
    for i in range(len(score)):
        level = (score[i] - low) * scale
        if level < last + 1 and labels[i] == 0:
            if level >= last:
                if ties <= 0:
                    continue
                ties -= 1
            labels[i] = label
            objects[i] = object_number(first + owners[min(i, len(owners) - 1)])
            painted += 1
    return painted
