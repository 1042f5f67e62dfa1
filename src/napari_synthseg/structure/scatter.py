"""Random sequential placement of objects, largest first, until a fraction is met."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_synthseg.structure.clusters import Density, density_near
from napari_synthseg.structure.compiled import Floats, Ints, Labels, Numbers, compiled
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.solids import Bodies, Stamps, in_voxels, object_number, trace

IGNORED, SHUNNED, FORBIDDEN = 0, 1, 2  # what an object makes of a label that is in its way
PRECISION = 0.003  # of the voxels that were wanted
PRESSED_OVERLAP = 0.25  # the share of its volume that a crowded object may lose to its neighbours, when strict
PRESSURE_STEP = 0.005  # the overlap that each failed try adds to what is tolerated
RELIEF = 0.05  # and that each success takes away
PASSES = 200
MOST_COVERINGS = 8  # the work after which a volume counts as full, in multiples of itself


class Rules(NamedTuple):
    regard: Labels  # for each label: IGNORED, SHUNNED or FORBIDDEN
    most_overlap: float
    patience: int  # failed tries before any overlap is tolerated
    halo: Ints  # (n, 3): the rows within the nearest-neighbour distance, as dz, dy and a half width in x


class Plan(NamedTuple):
    order: Ints  # the bodies, largest first
    shares: Floats  # of the phase's volume
    volumes: Floats  # in voxels
    lowest: Floats  # (body, 3): the corners of its bounding box
    highest: Floats
    odds: Floats  # the voxels that it is expected to cover when dropped anywhere that its box meets the volume


def scatter(layer: Layer, draw: Callable[[int], Bodies], *, solid: bool) -> None:
    """Paint copies of the bodies that `draw` makes. Those of a `solid` phase keep apart unless the recipe says not."""
    canvas = layer.canvas
    if layer.missing <= 0:
        return
    bodies = draw(_variety(layer))
    stamps = in_voxels(bodies, canvas.spacing)
    plan = _plan(layer, bodies, stamps)
    enough = int(PRECISION * layer.missing)
    # Other phases are shunned only while there is room: pores still appear among tightly packed fibres.
    for shunned in [layer.shunned, []] if layer.shunned else [[]]:
        if layer.missing > enough:
            rules = _rules(layer, shunned, solid)
            target = (layer.label, layer.missing, canvas.objects_drawn)
            voxels, objects, layer.jammed = _scatter(
                canvas.labels, canvas.objects, stamps, plan, rules, layer.density, target, layer.rng
            )
            layer.record(voxels, objects)


def place(layer: Layer, bodies: Bodies, centres: Floats) -> None:
    """Paint each body at its centre, in turn, until the fraction is met."""
    canvas = layer.canvas
    stamps, voxels = in_voxels(bodies, canvas.spacing), np.ascontiguousarray(centres / canvas.spacing)
    rules = _rules(layer, [], solid=False)
    rules.regard[layer.label] = IGNORED
    target = (layer.label, layer.missing, canvas.objects_drawn)
    layer.record(*_place(canvas.labels, canvas.objects, stamps, voxels, rules, target))


def _variety(layer: Layer) -> int:
    """About as many different bodies as there will be objects."""
    across = layer.canvas.extent / layer.mean_size + 2
    return int(np.clip(across.prod() * layer.missing / layer.canvas.labels.size, 64, 1024))


def _plan(layer: Layer, bodies: Bodies, stamps: Stamps) -> Plan:
    volumes = bodies.volumes() / layer.canvas.spacing.prod()
    lowest, highest = stamps.bounds()
    shape = np.array(layer.canvas.labels.shape)
    odds = volumes * (shape / (shape - 1 + highest - lowest)).prod(axis=1)
    shares = volumes if layer.phase.size_by == "number" else np.ones(len(volumes))
    return Plan(np.argsort(-volumes), shares / shares.sum(), volumes, lowest, highest, odds)


def _rules(layer: Layer, shunned: list[int], solid: bool) -> Rules:
    phase, regard = layer.phase, np.zeros(256, np.uint8)
    firmly = FORBIDDEN if layer.strict else SHUNNED
    regard[shunned] = SHUNNED
    regard[layer.avoided] = firmly
    if phase.hard_core is None:
        regard[layer.label] = firmly if phase.gap else SHUNNED if solid else IGNORED
    else:
        regard[layer.label] = firmly if phase.hard_core else IGNORED
    halo = _halo(phase.gap or 0.0, layer.canvas.spacing, layer.canvas.labels.shape)
    return Rules(regard, PRESSED_OVERLAP, 600, halo) if layer.strict else Rules(regard, 1.0, 40, halo)


def _halo(gap: float, spacing: Floats, shape: tuple[int, ...]) -> Ints:
    reach_z, reach_y = (min(int(gap / spacing[axis]), shape[axis] - 1) for axis in (0, 1))
    dz, dy = np.mgrid[-reach_z : reach_z + 1, -reach_y : reach_y + 1].reshape(2, -1)
    room = gap**2 - (dz * spacing[0]) ** 2 - (dy * spacing[1]) ** 2
    rows = np.stack([dz, dy, np.sqrt(np.abs(room)) / spacing[2]], axis=1).astype(np.int64)
    return rows[room >= 0] if gap else rows[:0]


@compiled
def _scatter(
    labels: Labels,
    objects: Numbers,
    stamps: Stamps,
    plan: Plan,
    rules: Rules,
    density: Density,
    target: tuple[int, int, int],
    rng: np.random.Generator,
) -> tuple[int, int, bool]:
    """Return the voxels and objects painted, and whether it ended for want of room."""
    label, wanted, first_number = target
    runs, centre = np.empty((1024, 4), np.int64), np.zeros(3)
    slack = PRECISION * wanted
    calm = -PRESSURE_STEP * rules.patience
    most_tries = rules.patience + int(1 / PRESSURE_STEP) + 1
    painted, placed, expected, pressure, failures = 0, 0, 0.0, calm, 0.0
    for sweep in range(PASSES):
        shares_left = 1.0
        for body in plan.order:
            # Overlaps make objects yield less than their volume. What they have yielded so far corrects the count.
            efficiency = (painted + 0.1 * wanted) / (expected + 0.1 * wanted)
            quota = (wanted - painted) * plan.shares[body] / max(shares_left, plan.shares[body])
            shares_left -= plan.shares[body]
            for _ in range(int(quota / (plan.odds[body] * max(efficiency, 0.2)) + rng.random())):
                expected += plan.odds[body]
                for attempt in range(most_tries):
                    _choose_centre(centre, labels.shape, stamps, plan, body, density, attempt, rng)
                    tolerance = min(max(pressure, 0.0), rules.most_overlap)
                    runs, count, gain = _survey(
                        labels, stamps, body, centre, rules, tolerance, plan.volumes[body], runs
                    )
                    if gain >= 0:
                        break
                    pressure = min(pressure + PRESSURE_STEP, 1.0)
                if gain < 0:
                    failures += 1
                    if failures > 15:
                        return painted, placed, True
                    break
                # The last objects must fit what is left; in the end any will do that comes nearer.
                if 0 < gain <= (wanted - painted) * (1 if sweep < PASSES // 2 else 2) + slack:
                    painted += _paint(labels, objects, runs, count, label, first_number + placed)
                    placed += 1
                    pressure, failures = max(pressure - RELIEF, calm), 0.95 * failures
                if painted >= wanted - slack:
                    return painted, placed, False
            if expected > MOST_COVERINGS * labels.size:
                return painted, placed, painted < wanted / 2 or placed > 100
    return painted, placed, failures > 5


@compiled
def _choose_centre(
    centre: Floats,
    shape: tuple[int, ...],
    stamps: Stamps,
    plan: Plan,
    body: int,
    density: Density,
    attempt: int,
    rng: np.random.Generator,
) -> None:
    """Anywhere that the body's box meets the volume, so that objects cross the borders without thinning.

    An object that sticks out meets fewer others and would be accepted too often. So a retry moves it only along the
    axes where it lies inside, and the borders do not thicken either.
    """
    low, high = plan.lowest, plan.highest
    if attempt % 100:
        movable = False
        for axis in range(3):
            movable |= -low[body, axis] <= centre[axis] <= shape[axis] - 1 - high[body, axis]
    else:
        movable = False
    for _ in range(30):
        for axis in range(3):
            first, last = -low[body, axis], shape[axis] - 1 - high[body, axis]
            if not movable:
                first, last = -high[body, axis], shape[axis] - 1 - low[body, axis]
            if not movable or first <= centre[axis] <= last:
                centre[axis] = first + (last - first) * rng.random()
        if density.grid.size == 1:
            return
        chance = 1.0
        for along in (-0.5, 0.0, 0.5):
            z = centre[0] + along * stamps.axes[body, 0, 0, 0]
            y = centre[1] + along * stamps.axes[body, 0, 1, 0]
            x = centre[2] + along * stamps.axes[body, 0, 2, 0]
            chance = min(chance, density_near(density, z, y, x))
        if rng.random() < chance:
            return


@compiled
def _survey(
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
            if overlap > tolerance * volume + 8 * (tolerance > 0):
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
def _paint(labels: Labels, objects: Numbers, runs: Ints, count: int, label: int, index: int) -> int:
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
        runs, count, gain = _survey(labels, stamps, body, centres[body], rules, 1.0, math.inf, runs)
        if 0 < gain <= wanted * (1 + PRECISION) - painted:
            painted += _paint(labels, objects, runs, count, label, first_number + placed)
            placed += 1
        if painted >= wanted:
            break
    return painted, placed
