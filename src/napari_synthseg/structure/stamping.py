"""Testing one object against the volume so far, and painting it."""

import math
from typing import NamedTuple

import numpy as np

from napari_synthseg.structure.compiled import Floats, Ints, Labels, Numbers, compiled
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.solids import Bodies, Stamps, in_voxels, object_number, trace

IGNORED, SHUNNED, FORBIDDEN = 0, 1, 2  # what an object makes of a label that is in its way
PRECISION = 0.003  # to which a fraction is met, as a share of itself


class Rules(NamedTuple):
    regard: Labels  # for each label: IGNORED, SHUNNED or FORBIDDEN
    halo: Ints  # (n, 3): the rows within the nearest-neighbour distance, as dz, dy and a half width in x
    most_overlap: float = 1.0  # with shunned labels, as a share of the object
    patience: int = 0  # failed tries before any overlap is tolerated


def halo(layer: Layer) -> Ints:
    gap, spacing, shape = layer.gap, layer.canvas.spacing, layer.canvas.labels.shape
    reach_z, reach_y = (min(int(gap / spacing[axis]), shape[axis] - 1) for axis in (0, 1))
    dz, dy = np.mgrid[-reach_z : reach_z + 1, -reach_y : reach_y + 1].reshape(2, -1)
    room = gap**2 - (dz * spacing[0]) ** 2 - (dy * spacing[1]) ** 2
    rows = np.stack([dz, dy, np.sqrt(np.abs(room)) / spacing[2]], axis=1).astype(np.int64)
    return np.asarray(rows[(room >= 0) & (gap > 0)])


def place(layer: Layer, bodies: Bodies, centres: Floats) -> None:
    """Paint each body at its centre, in turn, until the fraction is met. If strict, skip those that would overlap."""
    canvas, regard = layer.canvas, np.zeros(256, np.uint8)
    regard[[layer.label, *layer.avoided]] = FORBIDDEN if layer.strict else IGNORED
    stamps, voxels = in_voxels(bodies, canvas.spacing), np.ascontiguousarray(centres / canvas.spacing)
    target = (layer.label, layer.missing, canvas.objects_drawn)
    layer.record(*_place(canvas.labels, canvas.objects, stamps, voxels, Rules(regard, halo(layer)), target))


def voxelised(bodies: Bodies, side: int) -> Labels:
    """1 wherever any of the bodies covers a cube of voxels, whose corner is the origin."""
    mask, numbers = np.zeros((side,) * 3, np.uint8), np.zeros((side,) * 3, np.uint16)
    rules, centres = Rules(np.zeros(256, np.uint8), np.zeros((0, 3), np.int64)), np.zeros((len(bodies.kinds), 3))
    _place(mask, numbers, in_voxels(bodies, np.ones(3)), centres, rules, (1, mask.size, 0))
    return mask


@compiled
def survey(
    labels: Labels, stamps: Stamps, body: int, centre: Floats, rules: Rules, tolerance: float, volume: float, runs: Ints
) -> tuple[Ints, int, int]:
    """Trace a body. Return its runs, their count, and the free voxels in them, or -1 if it may not lie there."""
    regard, shape = rules.regard, labels.shape
    offset = stamps.offsets[body, 0]
    z, y, x = round(centre[0] + offset[0]), round(centre[1] + offset[1]), round(centre[2] + offset[2])
    if tolerance < 0.5 and 0 <= z < shape[0] and 0 <= y < shape[1] and 0 <= x < shape[2] and regard[labels[z, y, x]]:
        return runs, 0, -1
    count, free, overlap, total = 0, 0, 0, 0
    for piece in range(stamps.kinds.shape[1]):
        done, count = count, trace(stamps, body, piece, centre, shape, runs, count)
        if count > len(runs):
            longer = np.empty((2 * count, 4), np.int64)
            for index in range(4 * done):
                longer[index // 4, index % 4] = runs[index // 4, index % 4]
            runs = longer
            trace(stamps, body, piece, centre, shape, runs, done)
        for run in range(done, count):
            z, y, first, end = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
            total += end - first
            for x in range(first, end):
                found = labels[z, y, x]
                if found == 0:
                    free += 1
                elif regard[found] == FORBIDDEN:
                    return runs, 0, -1
                else:
                    overlap += regard[found]
            if overlap > tolerance * volume:
                return runs, 0, -1
    if overlap > tolerance * total or (len(rules.halo) and _too_near(labels, runs, count, rules, tolerance > 0)):
        return runs, 0, -1
    return runs, count, free


@compiled
def _too_near(labels: Labels, runs: Ints, count: int, rules: Rules, crowded: bool) -> bool:
    regard, halo, least = rules.regard, rules.halo, FORBIDDEN if crowded else SHUNNED
    for run in range(count):
        for row in range(len(halo)):
            z, y, reach = runs[run, 0] + halo[row, 0], runs[run, 1] + halo[row, 1], halo[row, 2]
            if 0 <= z < labels.shape[0] and 0 <= y < labels.shape[1]:
                for x in range(max(0, runs[run, 2] - reach), min(labels.shape[2], runs[run, 3] + reach)):
                    if regard[labels[z, y, x]] >= least:
                        return True
    return False


@compiled
def paint_runs(labels: Labels, objects: Numbers, runs: Ints, count: int, label: int, index: int) -> int:
    painted, number = 0, object_number(index)
    for run in range(count):
        z, y = runs[run, 0], runs[run, 1]
        for x in range(runs[run, 2], runs[run, 3]):
            if labels[z, y, x] == 0:
                labels[z, y, x], objects[z, y, x] = label, number
                painted += 1
    return painted


@compiled
def _place(
    labels: Labels, objects: Numbers, stamps: Stamps, centres: Floats, rules: Rules, target: tuple[int, int, int]
) -> tuple[int, int]:
    label, wanted, first_number = target
    runs = np.empty((1024, 4), np.int64)
    painted, placed = 0, 0
    for body in range(len(centres)):
        runs, count, gain = survey(labels, stamps, body, centres[body], rules, 1.0, math.inf, runs)
        if 0 < gain <= wanted * (1 + PRECISION) - painted:
            painted += paint_runs(labels, objects, runs, count, label, first_number + placed)
            placed += 1
        if painted >= wanted:
            break
    return painted, placed
